"""How far one array of logits, [positions, vocabulary], is from another."""

import numpy as np


def least_cosine(expected, actual):
    expected, actual = expected.astype(np.float64), actual.astype(np.float64)
    lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(actual, axis=1)
    return ((expected * actual).sum(axis=1) / lengths).min()


def log_softmax(logits):
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def mean_kl(expected, actual):
    """In nats, from the expected distribution."""
    p, q = log_softmax(expected), log_softmax(actual)
    return (np.exp(p) * (p - q)).sum(axis=1).mean()
