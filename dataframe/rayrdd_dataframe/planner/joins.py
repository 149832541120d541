"""Bringing the two sides of a join together: in place, by broadcast, or by a shuffle."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.optimizer import estimates
from rayrdd_dataframe.plan import Broadcast, Filter, Join, Plan, Project
from rayrdd_dataframe.planner.exchanges import Exchanges, even_runs, spread_of
from rayrdd_dataframe.planner.fragments import Exchanged, Fragment, Piece

LEFT, RIGHT = 0, 1
# A side may be copied to several tasks only if the join gives none of its unmatched rows.
_COPYABLE = {"inner": (RIGHT, LEFT), "right": (LEFT,), "full": ()}
# Likewise, the sides whose rows without a match never count.
_DROPPABLE = {"inner": (LEFT, RIGHT), "semi": (LEFT, RIGHT), "right": (LEFT,), "full": ()}
_SKEW_FACTOR = 4
_SELECTIVE = 0.6
_MIN_THINNED_BYTES = 4 << 20
_MAX_FILTER_BYTES = 128 << 20


def plan_join(join: Join, sides: Sequence[Fragment], exchanges: Exchanges) -> Fragment:
    if all(side.width == 1 for side in sides) and not exchanges.sizing.forced:
        return _joined(join, sides)
    copyable = _COPYABLE.get(join.kind, (RIGHT,))
    pairs = estimates.equalities(join.condition, join.left, join.right)
    by_size = sorted(copyable, key=lambda at: estimates.size(sides[at].plan))
    chosen = [at for at in copyable if _is_hinted(join.children[at])]
    if chosen or (by_size and not pairs):
        small = (chosen or by_size)[0]
        return _broadcast(
            join, sides, small, exchanges.write(sides[small], None, 1, "broadcast"), exchanges
        )
    buckets = exchanges.buckets_for(sum(estimates.size(side.plan) for side in sides))
    if not pairs:
        return _joined(join, list(map(exchanges.gather, sides)))

    keys = list(zip(*pairs))
    written: dict[int, Exchanged] = {}
    if by_size and not exchanges.sizing.forced and sides[1 - by_size[0]].width > 1:
        # The side that looks smaller goes first. If it is small, the other need not move at all.
        small = by_size[0]
        written[small] = exchanges.write_hashed(sides[small], keys[small], buckets)
        if written[small].size <= exchanges.sizing.broadcast_bytes:
            return _broadcast(join, sides, small, written[small], exchanges)
    if buckets == 1:
        gathered = [
            exchanges.everywhere(written[at], 1) if at in written else exchanges.gather(side)
            for at, side in enumerate(sides)
        ]
        return _joined(join, gathered)
    sides = list(sides)
    small, large = sorted((LEFT, RIGHT), key=lambda at: estimates.size(sides[at].plan))
    if large not in written and (aligned := _align_with(sides, large, keys, exchanges)):
        return _joined(join, aligned, large)
    if _may_thin_out(join, large, pairs, sides):
        written[small] = written.get(small) or exchanges.write_hashed(
            sides[small], keys[small], buckets
        )
        if _pays_to_thin_out(join, large, pairs, sides[large], written[small]):
            sides[large] = _thinned(
                sides[large], keys[large], written[small], keys[small], exchanges
            )
    if not written and (aligned := _align_with(sides, small, keys, exchanges)):
        return _joined(join, aligned, small)
    both = [
        written.get(at) or exchanges.write_hashed(sides[at], keys[at], buckets) for at in (0, 1)
    ]
    return _shuffled(join, both, keys, copyable, exchanges)


def _may_thin_out(
    join: Join, large: int, pairs: Sequence[tuple[Expr, Expr]], sides: Sequence[Fragment]
) -> bool:
    """Whether the large side's rows without a match could be dropped before they move."""
    is_droppable = large in _DROPPABLE.get(join.kind, (RIGHT,)) and sides[large].width > 1
    size = estimates.size(sides[large].plan)
    return (is_droppable and size > _MIN_THINNED_BYTES) and (
        _matched_share(join, large, pairs) < _SELECTIVE
        or (size > _MAX_FILTER_BYTES and estimates.size(sides[1 - large].plan) < _SELECTIVE * size)
    )


def _pays_to_thin_out(
    join: Join, large: int, pairs: Sequence[tuple[Expr, Expr]], side: Fragment, small: Exchanged
) -> bool:
    """Judged again now that the small side has been measured, which every task would read."""
    overestimate = max(estimates.rows(join.children[1 - large]) / max(small.rows, 1), 1)
    share = _matched_share(join, large, pairs) / overestimate
    spared = (1 - share) * estimates.size(side.plan)
    return share < _SELECTIVE and small.size <= min(spared / side.width, _MAX_FILTER_BYTES)


def _matched_share(join: Join, large: int, pairs: Sequence[tuple[Expr, Expr]]) -> float:
    oriented = [(pair[large], pair[1 - large]) for pair in pairs]
    return estimates.matched_share(join.children[large], join.children[1 - large], oriented)


def _thinned(
    large: Fragment,
    keys: Sequence[Expr],
    small: Exchanged,
    theirs: Sequence[Expr],
    exchanges: Exchanges,
) -> Fragment:
    copy = exchanges.everywhere(
        replace(small, description=f"keys of {small.description}"), large.width
    )
    condition = logic.all_of(map(logic.same, keys, theirs))
    return replace(large, plan=Join(large.plan, copy.plan, "semi", condition))


def _align_with(
    sides: Sequence[Fragment], fixed: int, keys: Sequence[Sequence[Expr]], exchanges: Exchanges
) -> list[Fragment] | None:
    """Where one side is spread by some of its keys already, move only the other, to match."""
    spread = sides[fixed].spread
    if not spread or not set(spread.keys) <= set(keys[fixed]):
        return None
    others = [keys[1 - fixed][keys[fixed].index(key)] for key in spread.keys]
    moved = sides[1 - fixed]
    if moved.spread != spread._replace(keys=tuple(others)):  # type: ignore[arg-type]
        moved = exchanges.read(exchanges.write_hashed(moved, others, spread.buckets), spread.pieces)
    return [sides[fixed], moved] if fixed == LEFT else [moved, sides[fixed]]


def _shuffled(
    join: Join,
    both: Sequence[Exchanged],
    keys: Sequence[Sequence[Expr]],
    copyable: Sequence[int],
    exchanges: Exchanges,
) -> Fragment:
    even = exchanges.pieces_for(both)
    pairs = [pair for piece in even for pair in _split_skew(piece, both, copyable, exchanges)]
    sides = [exchanges.read(one, pieces) for one, pieces in zip(both, zip(*pairs))]
    kept = RIGHT if join.kind == "right" else LEFT
    if len(pairs) == len(even):
        sides[kept] = replace(sides[kept], spread=spread_of(keys[kept], both[0].buckets, even))
    return _joined(join, sides, kept)


def _split_skew(
    piece: Piece, both: Sequence[Exchanged], copyable: Sequence[int], exchanges: Exchanges
) -> list[tuple[Piece, Piece]]:
    """Share a hot piece among tasks by its writers; each gets all of the other side's."""
    for copied in copyable:
        skewed = both[1 - copied]
        sizes = [sum(one.get(bucket, 0) for bucket in piece.buckets) for one in skewed.sizes]
        usual = statistics.median(map(skewed.size_of, range(skewed.buckets))) * len(piece.buckets)
        limit = max(_SKEW_FACTOR * usual, exchanges.sizing.partition_bytes)
        if skewed.can_split and sum(sizes) > limit:
            parts = [
                piece._replace(writers=run) for run in even_runs(sizes, int(sum(sizes) / limit) + 1)
            ]
            return [(part, piece) if copied == RIGHT else (piece, part) for part in parts]
    return [(piece, piece)]


def _broadcast(
    join: Join, sides: Sequence[Fragment], small: int, written: Exchanged, exchanges: Exchanges
) -> Fragment:
    large = sides[1 - small]
    copy = exchanges.everywhere(
        replace(written, description=f"{written.description}, broadcast"), large.width
    )
    return _joined(join, [large, copy] if small == RIGHT else [copy, large], 1 - small)


def _joined(join: Join, sides: Sequence[Fragment], kept: int | None = None) -> Fragment:
    """`kept` is the side whose rows stay where they are, and so keep their spread."""
    is_padded = join.kind in ("full", "right" if kept == LEFT else "left")
    spread = None if kept is None or is_padded else sides[kept].spread
    plan = join.with_children([side.plan for side in sides])
    return Fragment(plan, sides[0].width, spread, serial=any(side.serial for side in sides))


def _is_hinted(plan: Plan) -> bool:
    while isinstance(plan, Project | Filter):
        plan = plan.child
    return isinstance(plan, Broadcast)
