"""Columns that a formula works out from others: arithmetic, comparisons and the parts of a date."""
