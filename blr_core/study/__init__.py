"""A visitor's choices, the first model, and what a change does to them."""
