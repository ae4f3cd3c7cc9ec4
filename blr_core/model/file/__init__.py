"""The model file: its content, its earlier formats, and its place on disk."""
