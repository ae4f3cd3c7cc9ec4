"""Results as Plotly figures, in one theme."""
