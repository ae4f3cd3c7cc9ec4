"""Leave-one-out predictions, and verdicts on a model's assumptions."""
