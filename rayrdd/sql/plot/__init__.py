"""`df.plot`: charts of a DataFrame, as plotly figures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rayrdd.errors import PySparkValueError
from rayrdd.sql.plot.figures import KINDS, Figure, Names

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame


class PySparkPlotAccessor:
    """Options that are not named here go to plotly.

    Bars and pies show the first `spark.sql.pyspark.plotting.max_rows` rows. Lines, areas and
    scatters show a random sample of that size. The other kinds summarize all the rows.
    """

    def __init__(self, data: "DataFrame") -> None:
        self.data = data

    def __call__(self, kind: str = "line", backend: str | None = None, **kwargs: Any) -> Figure:
        """The chart that the method called `kind` draws."""
        if backend not in (None, "plotly"):
            raise PySparkValueError(
                f"Charts are drawn by plotly, not by {backend}.", "UNSUPPORTED_PLOT_BACKEND"
            )
        if kind not in KINDS:
            raise PySparkValueError(
                f"The kinds of chart are {', '.join(KINDS)}; not {kind!r}.", "UNSUPPORTED_PLOT_KIND"
            )
        return KINDS[kind](self.data, **kwargs)

    def line(self, x: str, y: Names, **kwargs: Any) -> Figure:
        """A line for each column of `y`."""
        return self("line", x=x, y=y, **kwargs)

    def area(self, x: str, y: Names, **kwargs: Any) -> Figure:
        """The columns of `y` as stacked areas."""
        return self("area", x=x, y=y, **kwargs)

    def scatter(self, x: str, y: str, **kwargs: Any) -> Figure:
        """A point for each row."""
        return self("scatter", x=x, y=y, **kwargs)

    def bar(self, x: str, y: Names, **kwargs: Any) -> Figure:
        """An upright bar for each row."""
        return self("bar", x=x, y=y, **kwargs)

    def barh(self, x: Names, y: Names, **kwargs: Any) -> Figure:
        """A level bar for each row, whose length is `x`."""
        return self("barh", x=x, y=y, **kwargs)

    def pie(self, x: str, y: str | None, **kwargs: Any) -> Figure:
        """Slices named by `x`. With `subplots=True` and no `y`, a pie for each numeric column."""
        return self("pie", x=x, y=y, **kwargs)

    def box(self, column: Names | None = None, **kwargs: Any) -> Figure:
        """The quartiles and outliers of these columns, or of every numeric one."""
        return self("box", column=column, **kwargs)

    def hist(self, column: Names | None = None, bins: int = 10, **kwargs: Any) -> Figure:
        """Stacked counts, in bins of one width, of these columns or of every numeric one."""
        return self("hist", column=column, bins=bins, **kwargs)

    def kde(
        self,
        bw_method: float,
        column: Names | None = None,
        ind: Sequence[float] | int | None = None,
        **kwargs: Any,
    ) -> Figure:
        """Densities under a Gaussian of width `bw_method`, at the points `ind`, or at that many."""
        return self("kde", bw_method=bw_method, column=column, ind=ind, **kwargs)
