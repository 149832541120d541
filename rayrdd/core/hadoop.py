"""What the calls that read and write Hadoop's formats share: class names and job settings."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated

from rayrdd.errors import IllegalArgumentException
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.marks import Checked

_OLD_API = "org.apache.hadoop.mapred."
_NEW_API = "org.apache.hadoop.mapreduce.lib."
_OWN_PREFIX = "spark.hadoop."
# Each setting's name, and the older one that Hadoop still takes for it.
_NAMES = {
    "input": "mapreduce.input.fileinputformat.inputdir mapred.input.dir",
    "recursive": "mapreduce.input.fileinputformat.input.dir.recursive mapred.input.dir.recursive",
    "path filter": "mapreduce.input.pathFilter.class mapred.input.pathFilter.class",
    "longest line": "mapreduce.input.linerecordreader.line.maxlength",
    "delimiter": "textinputformat.record.delimiter",
    "input separator": "mapreduce.input.keyvaluelinerecordreader.key.value.separator "
    "key.value.separator.in.input.line",
    "output": "mapreduce.output.fileoutputformat.outputdir mapred.output.dir",
    "old format": "mapred.output.format.class",
    "new format": "mapreduce.job.outputformat.class mapreduce.outputformat.class",
    "key class": "mapreduce.job.output.key.class mapred.output.key.class",
    "value class": "mapreduce.job.output.value.class mapred.output.value.class",
    "base name": "mapreduce.output.basename",
    "output separator": "mapreduce.output.textoutputformat.separator "
    "mapred.textoutputformat.separator",
    "compress": "mapreduce.output.fileoutputformat.compress mapred.output.compress",
    "codec": "mapreduce.output.fileoutputformat.compress.codec mapred.output.compression.codec",
    "unit": "mapreduce.output.fileoutputformat.compress.type mapred.output.compression.type",
}

Conf = Mapping[str, str] | None


class JobSettings:
    """A call's `conf`, over the application's `spark.hadoop.*` settings."""

    def __init__(self, application: Iterable[tuple[str, str]], conf: Conf) -> None:
        for name in conf or ():
            if name.startswith("fs."):
                raise unsupported(f"{name} in a call's conf", f"Set {_OWN_PREFIX}{name} instead.")
        self._given = conf or {}
        self._application = dict(application)

    def get(self, meaning: str) -> str | None:
        names = _NAMES[meaning].split()
        found = [self._given.get(name) for name in names]
        found += [self._application.get(_OWN_PREFIX + name) for name in names]
        return next((str(value) for value in found if value is not None), None)

    def flag(self, meaning: str) -> bool:
        return (self.get(meaning) or "").strip().lower() == "true"

    def required(self, meaning: str) -> str:
        if not (value := self.get(meaning)):
            raise IllegalArgumentException(f"The conf must set {_NAMES[meaning].split()[0]}.")
        return value

    def refuse(self, *meanings: str) -> None:
        for meaning in meanings:
            if self.get(meaning) is not None:
                raise unsupported(f"the setting {_NAMES[meaning].split()[0]}")


def format_named(name: str, side: str, known: Collection[str]) -> str:
    """Which of `known` a class of either Hadoop API is. `side` is "Input" or "Output"."""
    for one in known:
        if name in (f"{api}{one}{side}Format" for api in (_OLD_API, f"{_NEW_API}{side.lower()}.")):
            return one
    have = ", ".join(f"{one}{side}Format" for one in known)
    raise unsupported(f"the Hadoop format {name}", f"It has Hadoop's own {have}.")


def refuse_converters(*converters: str | None) -> None:
    for converter in filter(None, converters):
        raise unsupported(f"the JVM converter {converter}", "Convert the records with map.")


Converter = Annotated[str, Checked(refuse_converters)]
