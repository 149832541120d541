"""The clauses that make a query approximate: ERROR WITHIN 5%, and WITHIN 2 SECONDS."""

from dataclasses import replace

from rayrdd_dataframe.errors import IllegalArgumentException
from rayrdd_dataframe.parser.cursor import SECONDS_IN
from rayrdd_dataframe.parser.reshaping import ReshapingParser
from rayrdd_dataframe.queries import Tolerance


class ToleranceParser(ReshapingParser):
    def tolerance(self) -> Tolerance:
        try:
            if self.accept("ERROR", "WITHIN"):
                found = Tolerance(error=self.percentage())
            else:
                self.expect("WITHIN")
                amount = self._amount()
                if (unit := SECONDS_IN.get(self.peek().removesuffix("S"))) is None:
                    self.expected("SECONDS")
                self.take()
                found = Tolerance(seconds=amount * unit)
            if self.accept("AT", "CONFIDENCE"):
                return replace(found, confidence=self.percentage())
        except IllegalArgumentException as error:
            raise self.error(str(error.args[0]).rstrip("."), self._prev) from None
        return found

    def percentage(self) -> float:
        amount = self._amount()
        if not (self.accept("%") or self.accept("PERCENT")):
            self.expected("'%'")
        return amount / 100
