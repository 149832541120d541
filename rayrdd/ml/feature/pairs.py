"""Stages that take either one column and its output, or several of each."""

from typing import Any

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml.param.declaring import OneOf
from rayrdd.ml.param.shared import HasInputCol, HasInputCols, HasOutputCol, HasOutputCols

ERROR_SKIP_OR_KEEP = OneOf("error", "skip", "keep")
SKIP_OR_KEEP = 'handleInvalid="skip" drops such rows, and "keep" accepts them.'


class HasColumnPairs(HasInputCol, HasInputCols, HasOutputCol, HasOutputCols):
    def _pairs(self) -> list[tuple[str, str]]:
        """The name of each input, with that of its output."""
        if self.isSet(self.inputCol) == self.isSet(self.inputCols):
            raise IllegalArgumentException(f"{self.uid} needs one of inputCol and inputCols.")
        if self.isSet(self.inputCol):
            self._refuse("outputCols", beside="inputCol")
            return [(self._get(self.inputCol), self._get(self.outputCol))]
        self._refuse("outputCol", beside="inputCols")
        inputs, outputs = self._get(self.inputCols), self._get(self.outputCols)
        if not inputs or len(inputs) != len(outputs) or len(set(outputs)) < len(outputs):
            raise IllegalArgumentException(
                f"{self.uid} needs inputCols, and a name of its own in outputCols for each."
            )
        return list(zip(inputs, outputs))

    def _for_each_pair(self, one: str, several: str) -> list[Any]:
        """A setting, from the parameter that gives `one` for all, or that lists `several`."""
        count = len(self._pairs())
        if not self.isSet(several):
            return [self._get(self.getParam(one))] * count
        self._refuse(one, beside=several)
        return self._one_for_each_pair(self._get(self.getParam(several)), several)

    def _one_for_each_pair(self, values: list[Any], what: str) -> list[Any]:
        if len(values) != (count := len(self._pairs())):
            raise IllegalArgumentException(
                f"{self.uid} has {count} input columns, but {what} for {len(values)}."
            )
        return values

    def _column_counts(self) -> dict[str, int]:
        """What a model's printed form says of its columns."""
        lists = {"numInputCols": self.inputCols, "numOutputCols": self.outputCols}
        return {label: len(self._get(one)) for label, one in lists.items() if self.isSet(one)}

    def _refuse(self, name: str, beside: str) -> None:
        if self.isSet(name):
            raise IllegalArgumentException(f"{self.uid} cannot have both {beside} and {name}.")
