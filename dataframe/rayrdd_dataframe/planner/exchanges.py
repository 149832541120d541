"""Moving rows between partitions: by hash, by range, or all to one."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Aggregate, Attribute, Expr, Literal, SortKey, call
from rayrdd_dataframe.kernel.rendering import direction
from rayrdd_dataframe.optimizer import estimates
from rayrdd_dataframe.plan import GroupBy, Plan, Project, Scan, named, passing
from rayrdd_dataframe.planner.fragments import (
    Backend,
    Dataset,
    Exchanged,
    Feed,
    Fragment,
    Piece,
    Spread,
)

_MEGABYTE = 1 << 20
_BUCKETS_PER_PARTITION = 4
_SAMPLES_PER_RANGE = 100


@dataclass(frozen=True)
class Sizing:
    #: Makes every scan and exchange this wide, so that small data takes the distributed plans.
    forced: int | None = None
    shuffle_partitions: int = 200
    #: The most that is sent to every partition unasked. Negative turns that off.
    broadcast_bytes: int = 10 * _MEGABYTE
    partition_bytes: int = 64 * _MEGABYTE
    #: Where a recursive table is taken to have run away. Negative turns either off.
    recursion_levels: int = 100
    recursion_rows: int = 1_000_000


class Exchanges:
    def __init__(self, backend: Backend, sizing: Sizing) -> None:
        self.backend = backend
        self.sizing = sizing

    def width_for(self, size: float) -> int:
        """One task on all of a node's cores beats any exchange, so only a cluster spreads out."""
        if self.sizing.forced:
            return self.sizing.forced
        if self.backend.nodes <= 1 or size < self.sizing.partition_bytes / 4:
            return 1
        waves = math.ceil(size / self.sizing.partition_bytes / self.backend.slots)
        return waves * self.backend.slots

    def buckets_for(self, size: float) -> int:
        """More than there will be partitions, which can then be cut to the sizes that turn up."""
        if self.sizing.forced or self.backend.nodes <= 1:
            return self.sizing.forced or 1
        return _BUCKETS_PER_PARTITION * max(self.width_for(size), self.backend.slots)

    def feed(self, dataset: Dataset, like: Plan, width: int, description: str) -> Fragment:
        rows, size = estimates.rows(like), estimates.size(like)
        return Fragment(_scan(Feed(dataset, like, width, rows, size, description), like), width)

    def cut(self, fragment: Fragment) -> Fragment:
        """The same partitions, as the input of a new statement."""
        dataset = self.backend.run(fragment)
        fed = self.feed(dataset, fragment.plan, fragment.width, "the same task")
        return replace(fragment, plan=fed.plan, serial=False)

    def gather(self, fragment: Fragment) -> Fragment:
        """All rows in one partition, in order."""
        if fragment.width == 1:
            return fragment
        return replace(
            self.everywhere(self.write(fragment, None, 1, "single"), 1), ordered=fragment.ordered
        )

    def everywhere(self, exchanged: Exchanged, width: int) -> Fragment:
        """All of an exchange's rows in each of `width` partitions."""
        return self.read(exchanged, [Piece(range(exchanged.buckets))] * width)

    def by_hash(
        self, fragment: Fragment, keys: Sequence[Expr], count: int | None = None
    ) -> Fragment:
        """Equal keys in one partition. With no `count`, as many as the data turns out to need."""
        buckets = count or self.buckets_for(estimates.size(fragment.plan))
        if buckets == 1 or not keys:
            return self.gather(fragment)
        exchanged = self.write_hashed(fragment, keys, buckets)
        pieces = each_bucket(buckets) if count else self.pieces_for([exchanged])
        return replace(self.read(exchanged, pieces), spread=spread_of(keys, buckets, pieces))

    def by_range(self, fragment: Fragment, keys: Sequence[SortKey], count: int) -> Fragment:
        if count == 1:
            return self.gather(fragment)
        encoded = key_bytes(keys)
        bucket = _search(encoded, self._bounds(fragment, encoded, count), 0)
        exchanged = self.write(fragment, bucket, count, f"range({', '.join(map(str, keys))})")
        return self.read(exchanged, each_bucket(count))

    def write_hashed(self, fragment: Fragment, keys: Sequence[Expr], buckets: int) -> Exchanged:
        # The kernel's own tables use the hash's lowest bits, so those must not decide the bucket.
        template = f"((hash({logic.placeholders(len(keys))}) >> 24) % {buckets})::INTEGER"
        bucket = call("bucket", template, T.IntegerType(), *keys, strict=False)
        return self.write(fragment, bucket, buckets, f"hash({', '.join(map(str, keys))})")

    def write(self, fragment: Fragment, bucket: Expr | None, buckets: int, label: str) -> Exchanged:
        plan = fragment.plan
        items = passing(plan.output) + (
            (named(bucket, "bucket"),) if bucket and buckets > 1 else ()
        )
        exchanged = self.backend.exchange(
            replace(fragment, plan=Project(plan, items)), buckets, label
        )
        return replace(exchanged, like=plan)

    def read(self, exchanged: Exchanged, pieces: Sequence[Piece]) -> Fragment:
        like = exchanged.like
        dataset = self.backend.read(exchanged, pieces)
        feed = Feed(
            dataset, like, len(pieces), exchanged.rows, exchanged.size, exchanged.description
        )
        return Fragment(_scan(feed, like), len(pieces))

    def pieces_for(self, exchanges: Sequence[Exchanged]) -> tuple[Piece, ...]:
        """Runs of buckets of about one size, counting all the exchanges together."""
        buckets = exchanges[0].buckets
        if self.sizing.forced:
            return each_bucket(buckets)
        sizes = [sum(one.size_of(bucket) for one in exchanges) for bucket in range(buckets)]
        runs = even_runs(sizes, self.width_for(sum(sizes)))
        return tuple(Piece(run) for run in runs)

    def _bounds(self, fragment: Fragment, key: Expr, count: int) -> list[bytes]:
        """Keys that cut the rows into `count` even ranges, from a sample of each partition."""
        wanted = max(_SAMPLES_PER_RANGE * count // fragment.width, 20)
        draw = call("draw", "random()", T.DoubleType(), key)
        limit = Literal(wanted, T.IntegerType())
        sample = named(Aggregate("min_by", (key, draw, limit), T.ArrayType(T.BinaryType())))
        total = named(Aggregate("count_star", (), T.LongType()))
        found = self.backend.collect(
            replace(fragment, plan=GroupBy(fragment.plan, (), (sample, total)))
        )
        weighted = sorted(
            (one, rows / len(keys)) for keys, rows in zip(*found or ((), ())) for one in keys or ()
        )
        reached = list(accumulate(weight for _, weight in weighted))
        cuts = (bisect_left(reached, reached[-1] * n / count) for n in range(1, count) if reached)
        return [weighted[cut][0] for cut in cuts]


def key_bytes(keys: Sequence[SortKey]) -> Expr:
    """Bytes that are equal where the keys are, and that sort as they do."""
    parts = "".join(f"{{{at}}}, '{direction(key)}', " for at, key in enumerate(keys))
    # The last part is text, because DuckDB packs a key of short numbers into an integer.
    template = f"create_sort_key({parts}'x', 'ASC NULLS FIRST')"
    values = [key.expression for key in keys]
    return call("sort_key", template, T.BinaryType(), *values, nullable=False, strict=False)


def each_bucket(count: int) -> tuple[Piece, ...]:
    return tuple(Piece(range(bucket, bucket + 1)) for bucket in range(count))


def spread_of(keys: Sequence[Expr], buckets: int, pieces: Sequence[Piece]) -> Spread | None:
    columns = tuple(key for key in keys if isinstance(key, Attribute))
    return Spread(columns, buckets, tuple(pieces)) if len(columns) == len(keys) else None


def even_runs(sizes: Sequence[int], count: int) -> list[range]:
    """At most `count` runs that cover `sizes`, each with about the same total."""
    reached = list(accumulate(sizes))
    inner = {bisect_left(reached, reached[-1] * n / count) + 1 for n in range(1, count)}
    return [range(*ends) for ends in pairwise(sorted({0, *inner, len(sizes)}))]


def _scan(feed: Feed, like: Plan) -> Scan:
    return Scan(feed, like.output, tuple(range(len(like.output))))


def _search(key: Expr, bounds: Sequence[bytes], first: int) -> Expr:
    """The number of the range that `key` is in, by halving."""
    if not bounds:
        return Literal(first, T.IntegerType())
    middle = len(bounds) // 2
    is_low = logic.compare("<=", key, Literal(bounds[middle], key.type))
    high = _search(key, bounds[middle + 1 :], first + middle + 1)
    return logic.case([(is_low, _search(key, bounds[:middle], first))], high)
