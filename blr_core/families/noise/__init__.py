"""Families for an amount whose noise is not independent and normal, and the signs that call for each."""
