"""What a Model works out for itself: predictions, totals, forecasts, means and groups."""
