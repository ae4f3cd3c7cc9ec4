"""Bytes, files and DataFrames to a typed Table."""
