"""Recommending items to users."""

from rayrdd.ml.recommendation.als import ALS, ALSModel

__all__ = ["ALS", "ALSModel"]
