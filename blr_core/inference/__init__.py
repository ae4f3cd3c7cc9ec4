"""The mathematics, on arrays alone: no column names, no pandas."""
