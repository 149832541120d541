"""Which options of a read or a write are refused."""

from rayrdd_dataframe.errors import IllegalArgumentException, unsupported
from rayrdd_dataframe.formats import options


class Options(options.Options):
    def count(self, name: str, least: int = 1) -> int | None:
        """A whole number, if the option is set."""
        if (text := self.get(name)) is None:
            return None
        if not text.strip().isdecimal() or int(text) < least:
            raise IllegalArgumentException(
                f"The option {name} is a whole number from {least} up, not {text!r}."
            )
        return int(text)

    def refuse_credentials(self) -> None:
        """File systems are set up for the whole application, so one read cannot have its own."""
        for name in self._values:
            if name.startswith("fs."):
                raise unsupported(f"the option {name}", "Give it to spark.conf.set.")
