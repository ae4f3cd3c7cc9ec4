"""Yes/no responses and counts: each row's likelihood becomes a pseudo-row, and the normal machinery does the rest."""
