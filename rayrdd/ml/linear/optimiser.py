"""Minimising a convex function of a vector, from its values and gradients.

The methods are L-BFGS (Nocedal and Wright, Numerical Optimization, chapters 3 and 7) and, for an
L1 penalty, OWL-QN (Andrew and Gao, 2007). The constants, the first step and the stopping rule are
those that Spark uses, so that a fit that is stopped early ends where Spark's does.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rayrdd.ml.linalg.values import Array

Objective = Callable[[Array], tuple[float, Array]]
"""A function's value and its gradient."""

_REMEMBERED_STEPS = 10
_COMPARED_VALUES = 20
# Wolfe's conditions: the share of the promised fall that a step must achieve, and of the slope
# that may remain.
_LEAST_FALL, _MOST_SLOPE = 1e-4, 0.9
_MOST_TRIALS = 10
_SHORTEST, _LONGEST = 1e-10, 1e10


class Minimum(NamedTuple):
    x: Array
    #: The value at the start, and after each iteration.
    history: list[float]


class _Point(NamedTuple):
    x: Array
    #: These two leave out the L1 penalty.
    smooth_value: float
    smooth_gradient: Array
    value: float
    gradient: Array


class _Trial(NamedTuple):
    """A point on the line that is being searched."""

    length: float
    value: float
    slope: float
    point: _Point


def minimise(
    objective: Objective, start: Array, max_iter: int, tol: float, l1: Array | None = None
) -> Minimum:
    """`l1`, if given, is how much each coordinate's absolute value adds to the objective."""
    evaluate = partial(_evaluate, objective, l1)
    search = _wolfe_search if l1 is None else _orthant_search
    here = evaluate(start)
    history, steps, has_failed = [here.value], 0, False
    recent = deque([np.inf], _COMPARED_VALUES)
    changes = deque[tuple[Array, Array, float]](maxlen=_REMEMBERED_STEPS)
    while steps < max_iter:
        is_level = np.linalg.norm(here.gradient) <= max(tol * abs(here.value), 1e-8)
        if is_level or abs(max(recent) - here.value) <= tol * abs(history[0]):
            break
        with np.errstate(all="ignore"):
            direction = _direction(here.gradient, changes)
            there = None if direction is None else search(evaluate, here, direction, not steps)
        history.append((there or here).value)
        if there:
            moved, turned = there.x - here.x, there.smooth_gradient - here.smooth_gradient
            changes.append((moved, turned, moved @ turned))
            recent.append(there.value)
            here, steps = there, steps + 1
        elif has_failed:
            break
        else:
            changes.clear()
        has_failed = not there
    return Minimum(here.x, history)


def minimise_within(
    objective: Objective, start: Array, max_iter: int, tol: float, lower: Array, upper: Array
) -> Minimum:
    """With bounds on each coordinate."""
    from scipy import optimize  # Slow to import, and most fits have no bounds.

    start = np.clip(start, lower, upper)
    history = [objective(start)[0]]
    if not max_iter:
        return Minimum(start, history)
    found = optimize.minimize(
        objective,
        start,
        method="L-BFGS-B",
        jac=True,
        bounds=optimize.Bounds(lower, upper),
        callback=lambda intermediate_result: history.append(float(intermediate_result.fun)),
        options={"maxiter": max_iter, "gtol": tol, "ftol": tol**2},
    )
    return Minimum(found.x, history)


def _evaluate(objective: Objective, l1: Array | None, x: Array) -> _Point:
    value, gradient = objective(x)
    if l1 is None:
        return _Point(x, value, gradient, value, gradient)
    # At zero the penalty has a corner, which absorbs as much of the gradient as it can.
    steepest = gradient + np.where(x == 0, np.clip(-gradient, -l1, l1), l1 * np.sign(x))
    return _Point(x, value, gradient, value + float(l1 @ np.abs(x)), steepest)


def _direction(gradient: Array, changes: Sequence[tuple[Array, Array, float]]) -> Array | None:
    """Newton's step, with the curvature that the last changes of place and gradient imply."""
    direction, shares = -gradient, []
    for moved, turned, curvature in reversed(changes):
        shares.append(moved @ direction / curvature)
        direction -= shares[-1] * turned
    if changes:
        _, turned, curvature = changes[-1]
        if curvature < 0 or np.isnan(shares).any():
            return None
        direction *= curvature / (turned @ turned)
    for (moved, turned, curvature), share in zip(changes, reversed(shares)):
        direction += (share - turned @ direction / curvature) * moved
    return direction


def _trial(length: float, point: _Point, direction: Array) -> _Trial:
    return _Trial(length, point.value, float(point.gradient @ direction), point)


def _falls_short(origin: _Trial, length: float, value: float) -> bool:
    return value > origin.value + _LEAST_FALL * length * origin.slope


def _is_flat(origin: _Trial, trial: _Trial) -> bool:
    return abs(trial.slope) <= _MOST_SLOPE * abs(origin.slope)


def _wolfe_search(
    evaluate: Callable[[Array], _Point], here: _Point, direction: Array, is_first: bool
) -> _Point | None:
    def attempt(length: float) -> _Trial:
        return _trial(length, evaluate(here.x + length * direction), direction)

    origin = _trial(0, here, direction)
    length = 1 / float(np.linalg.norm(direction)) if is_first else 1
    found = _bracket(attempt, origin, length) if origin.slope <= 0 else None
    if found and found.length * np.linalg.norm(here.gradient) >= _SHORTEST:
        return found.point
    return None


def _bracket(attempt: Callable[[float], _Trial], origin: _Trial, length: float) -> _Trial | None:
    """Lengthen the step until it is good, or has passed one that is."""
    best = origin
    for number in range(_MOST_TRIALS):
        trial = attempt(length)
        if not np.isfinite(trial.value):
            length /= 2
        elif _falls_short(origin, length, trial.value) or (number and trial.value >= best.value):
            return _narrow(attempt, origin, best, trial)
        elif _is_flat(origin, trial):
            return trial
        elif trial.slope >= 0:
            return _narrow(attempt, origin, trial, best)
        else:
            best, length = trial, length * 1.5
    return None


def _narrow(
    attempt: Callable[[float], _Trial], origin: _Trial, best: _Trial, other: _Trial
) -> _Trial | None:
    for _ in range(_MOST_TRIALS):
        trial = attempt(_cubic_minimum(*sorted((best, other), key=lambda one: one.length)))
        if _falls_short(origin, trial.length, trial.value) or not trial.value < best.value:
            other = trial
        elif _is_flat(origin, trial):
            return trial
        else:
            has_passed = trial.slope * (other.length - best.length) >= 0
            best, other = trial, best if has_passed else other
    return None


def _cubic_minimum(near: _Trial, far: _Trial) -> float:
    """Of the cubic that has both ends' values and slopes, kept a little away from either."""
    width = np.float64(far.length - near.length)
    bend = near.slope + far.slope - 3 * (far.value - near.value) / width
    root = np.sqrt(bend * bend - near.slope * far.slope)
    back = (far.slope + root - bend) / (far.slope - near.slope + 2 * root)
    return float(far.length - width * np.clip(np.nan_to_num(back, nan=0.5), 0.1, 0.9))


def _orthant_search(
    evaluate: Callable[[Array], _Point], here: _Point, direction: Array, is_first: bool
) -> _Point | None:
    """Backtracking, in which a coordinate that would change its sign stops at zero."""
    direction = np.where(direction * here.gradient < 0, direction, 0)
    signs = np.sign(np.where(here.x == 0, -here.gradient, here.x))

    def attempt(length: float) -> _Trial:
        x = here.x + length * direction
        return _trial(length, evaluate(np.where(np.sign(x) == signs, x, 0)), direction)

    origin = _trial(0, here, direction)
    length = 0.5 / float(np.linalg.norm(here.smooth_gradient)) if is_first else 1
    shrinking, trial = 0.1 if is_first else 0.5, None
    for number in range(2 * _MOST_TRIALS):
        # Spark judges the first trial's fall by the unpenalised value at the origin. Where that
        # rules it out, the pass over the data is saved.
        if not number and _falls_short(origin, length, here.smooth_value):
            length *= shrinking
            continue
        trial = attempt(length)
        if number and _falls_short(origin, length, trial.value):
            length *= shrinking
        elif _is_flat(origin, trial):
            break
        else:
            length *= 2.1 if trial.slope < 0 else shrinking
        if not _SHORTEST <= length <= _LONGEST:
            return None
    return trial and trial.point
