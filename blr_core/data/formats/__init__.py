"""Bytes to cells: text, workbooks, frames, and the rows that are not data."""
