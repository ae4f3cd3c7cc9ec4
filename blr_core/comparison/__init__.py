"""Rival models, Bayes factors and the search over subsets."""
