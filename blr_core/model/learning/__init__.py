"""Taking rows in: reducing a source, and knowing rows that have been learned before."""
