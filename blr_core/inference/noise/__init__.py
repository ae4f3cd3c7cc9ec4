"""Noise that is not independent and normal: a fixed set of members, each conjugate once its rows are whitened."""
