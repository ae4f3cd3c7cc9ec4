"""The replay, and a new batch against its forecast."""
