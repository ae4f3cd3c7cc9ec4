"""A sensible model for a table that has just arrived."""
