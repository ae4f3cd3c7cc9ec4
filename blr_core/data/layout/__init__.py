"""Where the table sits among the rows of a file, and which of those rows are not data."""
