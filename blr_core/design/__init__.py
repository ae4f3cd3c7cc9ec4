"""Formula text to terms to numeric columns: learned once, and stored with the model."""
