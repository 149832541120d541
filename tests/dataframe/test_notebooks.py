"""Tables and charts in a notebook. The expected values are PySpark 4.3's."""

import math

import pytest

from rayrdd.errors import PySparkException

EAGER = "spark.sql.repl.eagerEval."
NUMBERS = [3, 1, 4, 1, 5, 9, 2, 6, 50, -40, 50, None]


@pytest.fixture
def readings(spark):
    rows = [(f"k{at}", number, at / 10) for at, number in enumerate(NUMBERS)]
    return spark.createDataFrame(rows, "k string, n int, `a.b` double")


def test_a_dataframe_shows_itself_only_under_eager_evaluation(spark):
    frame = spark.createDataFrame([('<b>&"é\n',), ("longer than nine",), ("c",)], ["<i>"])
    assert (repr(frame), frame.limit(3)._repr_html_()) == ("DataFrame[<i>: string]", None)
    for name, value in {"enabled": True, "maxNumRows": 2, "truncate": 9}.items():
        spark.conf.set(EAGER + name, value)
    assert repr(frame.limit(1)).splitlines()[3] == '|<b>&"é\\n|'
    assert "value: [<i>: string]" in repr(frame.groupBy())
    assert frame._repr_html_() == (
        "<table border='1'>\n<tr><th>&lt;i&gt;</th></tr>\n"
        "<tr><td>&lt;b&gt;&amp;&quot;&eacute;\\n</td></tr>\n<tr><td>longer...</td></tr>\n"
        "</table>\nonly showing top 2 rows\n"
    )
    assert repr(frame) == "DataFrame[<i>: string]"


def test_charts_of_rows_take_the_first_or_a_sample_in_order(spark):
    spark.conf.set("spark.sql.pyspark.plotting.max_rows", 50)
    frame = spark.range(5000).selectExpr("id", "id * 2 AS twice")
    assert list(frame.plot.bar("id", "twice").data[0].x) == list(range(50))
    assert frame.plot.barh("twice", "id").data[0].orientation == "h"
    pies = frame.plot.pie("id", None, subplots=True).data
    assert [sum(pie.values) for pie in pies] == [1225, 2450]
    for kind in ("line", "area", "scatter"):
        (trace,) = frame.plot(kind=kind, x="id", y="twice").data
        assert list(trace.x) == sorted(set(trace.x))
        assert (len(trace.x), list(trace.y)) == (50, list(trace.x * 2))
        assert trace.x[0] < 2500 < trace.x[-1]


def test_summaries_of_all_rows(readings):
    first, second = readings.plot.box().data
    measures = first.lowerfence + first.q1 + first.median + first.q3 + first.upperfence
    assert (measures, first.y, second.y) == ((1, 1, 4, 9, 9), ([50, 50, -40],), None)

    histogram = readings.plot.hist("a.b", 11, title="Tenths")
    (bars,) = histogram.data
    assert list(bars.y) == [1, 1, 2, 0, 1, 2, 1, 0, 1, 1, 2]
    assert (bars.text[0], bars.text[-1]) == ("[0.0, 0.1)", "[1.0, 1.1]")
    assert histogram.layout.title.text == "Tenths"

    (curve,) = readings.plot.kde(2, "n", [1, 2.5]).data
    assert list(curve.y) == pytest.approx([0.072413241136, 0.088531999197])
    assert list(readings.plot.kde(1, ind=3).data[1].x) == [-85, 5, 95]


def test_values_that_fit_no_axis_are_left_out(spark):
    """PySpark fails on these."""
    values = [(one,) for one in (1.7e18, math.nan, math.inf, -math.inf, None)]
    assert sum(spark.createDataFrame(values, "x double").plot.hist().data[0].y) == 1


def test_charts_that_cannot_be_drawn(readings):
    for options, message in [
        ({"kind": "box", "column": "k"}, "PLOT_INVALID_TYPE_COLUMN"),
        ({"kind": "violin"}, "UNSUPPORTED_PLOT_KIND"),
        ({"kind": "pie", "x": "k"}, "UNSUPPORTED_PIE_PLOT_PARAM"),
        ({"kind": "box", "notched": True}, "UNSUPPORTED_PLOT_BACKEND_PARAM"),
        ({"backend": "matplotlib"}, "UNSUPPORTED_PLOT_BACKEND"),
        ({"kind": "hist", "bins": 10**9}, "from 1 to 100,000"),
        ({"kind": "kde", "bw_method": 0}, "positive"),
    ]:
        with pytest.raises(PySparkException, match=message):
            readings.plot(**options)
