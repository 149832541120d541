"""Fit a classifier by gradient descent over cached blocks: logistic_regression.py [ROUNDS]."""

import sys

import numpy as np

from rayrdd import SparkContext

TRUE_WEIGHTS = np.array([2.0, -1.0, 0.5])
BLOCKS, ROWS_PER_BLOCK = 8, 25_000


def sigmoid(scores):
    return 1 / (1 + np.exp(-scores))


def generated_block(seed):
    chance = np.random.default_rng(seed)
    features = chance.normal(size=(ROWS_PER_BLOCK, len(TRUE_WEIGHTS)))
    return features, chance.random(ROWS_PER_BLOCK) < sigmoid(features @ TRUE_WEIGHTS)


def gradient(block, weights):
    features, labels = block
    return features.T @ (sigmoid(features @ weights) - labels)


with SparkContext(appName="logistic regression") as sc:
    blocks = sc.range(BLOCKS).map(generated_block).cache()
    weights = np.zeros_like(TRUE_WEIGHTS)
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 50):
        slope = blocks.map(lambda block, weights=weights: gradient(block, weights)).sum()
        weights = weights - 4 * slope / (BLOCKS * ROWS_PER_BLOCK)
    print("weights:", *weights.round(1))
