"""Weighing models against each other: Bayes factors, all subsets, and averages over them."""
