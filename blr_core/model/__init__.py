"""The Model: fitting, updating, predicting, and its file format."""
