"""Tests of whether each feature, as an amount, has a bearing on the label."""

from collections.abc import Sized
from functools import partial, reduce
from operator import add

import numpy as np
from scipy import special

from rayrdd.ml.blocks import MAX_CLASSES, Block, blocks, total_of_blocks
from rayrdd.ml.entries import invalid
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.moments import Moments
from rayrdd.sql.dataframe import DataFrame

#: Each feature's p-value, and its statistic.
Tested = tuple[Array, Array]
_ByClass = dict[float, Moments]
#: Of the features, of the labels, and the sums of the products of their distances from the means.
_Joint = tuple[Moments, Moments, Array]


def anova(df: DataFrame, features: str, label: str) -> Tested:
    """Whether a feature's mean differs between classes."""
    rdd = blocks(df, features, label)
    merge = partial(_merge_classes, label)
    classes = total_of_blocks(rdd, features, partial(_by_class, label), merge).values()
    whole = reduce(add, classes)
    between = reduce(add, (one.weight * (one.mean - whole.mean) ** 2 for one in classes))
    within = reduce(add, (one.spread for one in classes))
    return _tested(between, len(classes) - 1, within, whole.weight - len(classes))


def regression(df: DataFrame, features: str, label: str) -> Tested:
    """Whether a line in a feature explains any of the label."""
    xs, ys, products = total_of_blocks(blocks(df, features, label), features, _joint, _merge_joint)
    explained = np.divide(
        products**2, xs.spread, np.full(len(products), np.nan), where=xs.spread > 0
    )
    return _tested(explained, 1, np.maximum(ys.spread - explained, 0), xs.weight - 2)


def _tested(explained: Array, degrees: float, left: Array, degrees_left: float) -> Tested:
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = (explained / degrees) / (left / degrees_left)
    return special.fdtrc(degrees, degrees_left, ratios), ratios


def _by_class(name: str, block: Block) -> _ByClass:
    classes = np.unique(block.labels).tolist()
    _require_few(name, classes)
    members = {one: np.flatnonzero(block.labels == one) for one in classes}
    return {one: Moments.of(block.features[at], block.weights[at]) for one, at in members.items()}


def _merge_classes(name: str, one: _ByClass, other: _ByClass) -> _ByClass:
    merged = one | other | {key: one[key] + other[key] for key in one.keys() & other.keys()}
    _require_few(name, merged)
    return merged


def _require_few(name: str, classes: Sized) -> None:
    if len(classes) > MAX_CLASSES:
        raise invalid(name, f"has over {MAX_CLASSES} classes", 'Amounts are "continuous".')


def _joint(block: Block) -> _Joint:
    features, labels, weights, _ = block
    xs, ys = Moments.of(features, weights), Moments.of(labels[:, None], weights)
    gaps = labels - ys.mean
    return xs, ys, gaps @ features - gaps.sum() * xs.mean


def _merge_joint(one: _Joint, other: _Joint) -> _Joint:
    (xs, ys, products), (more_xs, more_ys, more_products) = one, other
    share = xs.weight * more_xs.weight / (xs.weight + more_xs.weight)
    shift = share * (more_xs.mean - xs.mean) * (more_ys.mean - ys.mean)
    return xs + more_xs, ys + more_ys, products + more_products + shift
