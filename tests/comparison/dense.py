"""Bayes factors by brute force, from dense covariance matrices."""

import numpy as np
from scipy import special, stats


def brute_force(y, x, noises, log_priors):
    """Against the plain intercept, on a grid over `g` and over the noise's covariances, with these prior masses."""
    n, step = len(y), 0.4
    contrasts = np.linalg.svd(np.ones((n, 1)))[0][:, 1:]
    y, x = y @ contrasts, contrasts.T @ x

    def log_evidence(covariances):
        return -np.linalg.slogdet(covariances)[1] / 2 - (n - 1) / 2 * np.log(np.linalg.solve(covariances, y) @ y)

    gs = np.exp(np.arange(-4, 16, step))
    g_prior, shares = stats.invgamma.logpdf(gs, 0.5, scale=n / 16) + np.log(step * gs), []
    for noise, log_prior in zip(noises, log_priors, strict=True):
        noise = contrasts.T @ noise @ contrasts
        slopes = x @ np.linalg.solve(x.T @ np.linalg.solve(noise, x), x.T)
        shares.append(log_prior + g_prior + log_evidence(noise + gs[:, None, None] * slopes))
    return special.logsumexp(shares) - log_evidence(np.eye(n - 1))
