"""Streaming queries, batch by batch, against what real Spark made of them."""

import json

import pytest
import stream_cases

from rayrdd.sql import SparkSession

SPARK = json.loads(stream_cases.ANSWERS.read_text())
#: What each case does not compare, and why it differs.
APART = {
    # Spark does not count the rows that a filter drops while a JSON file is parsed.
    **dict.fromkeys(["plain rows", "a filter above the watermark", "no keys"], ("read",)),
    "duplicates within": ("read",),
    # We count a session as removed and written whenever its key is merged again.
    **dict.fromkeys(["sessions, append", "sessions, complete"], ("changed",)),
    # Spark leaves out rows with null keys before it counts, and does not count a row's first match.
    **dict.fromkeys(["inner join", "left join", "full join"], ("read", "changed")),
    **dict.fromkeys(["join without watermarks", "join, then windows"], ("read", "changed")),
    "join on the time": ("read", "changed", "time"),
    # It loses the second of two rows that one new row matches. The batch answer is tested instead.
    "semi join": ("read", "changed", "rows", "held"),
}
#: Spark refuses these, though they have one right answer.
ALSO_RUN = {
    "complete of distinct",
    "count distinct",
    "two aggregates, complete",
    "a window function, complete",
    "outer join in update",
    "sessions without keys",
}


@pytest.fixture
def spark(start):
    return SparkSession(start({"spark.sql.session.timeZone": "UTC"}))


def parts(batch):
    """Spark takes a null time for 1970, so the least and the mean are left out where one came."""
    time = batch["time"]
    return {
        "rows": batch["rows"],
        "read": batch["read"],
        "late": batch["late"],
        "watermark": (time.get("watermark"), time.get("max")),
        "time": None if time.get("min") in ("00:00.000", "00:03.000") else time,
        "held": [state[:2] for state in batch["state"]],
        "changed": [state[2:] for state in batch["state"]],
    }


@pytest.mark.parametrize("name", stream_cases.CASES)
def test_each_batch_is_as_in_spark(spark, tmp_path, name):
    def compared(batches):
        return [
            {k: v for k, v in parts(one).items() if k not in APART.get(name, ())} for one in batches
        ]

    assert compared(stream_cases.answer(spark, tmp_path, name)) == compared(SPARK[name])


def test_what_cannot_stream_is_refused(spark, tmp_path_factory):
    found = {
        name: stream_cases.verdict(spark, tmp_path_factory.mktemp("case"), name)
        for name in stream_cases.STARTS
    }
    assert found == {name: "runs" if name in ALSO_RUN else SPARK[name] for name in found}
