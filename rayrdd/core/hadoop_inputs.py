"""The methods of `SparkContext` that read Hadoop's formats."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any

from rayrdd.core import sources
from rayrdd.core.hadoop import Conf, Converter, JobSettings, format_named, refuse_converters
from rayrdd.core.inputs import Inputs
from rayrdd.core.rdd import RDD
from rayrdd_dataframe.marks import Checked
from rayrdd_storage import keyed_text, sequence_files
from rayrdd_storage.paths import PathLike, showable
from rayrdd_storage.splits import Split
from rayrdd_storage.writables import writable

Pairs = RDD[tuple[Any, Any]]

_input_format = partial(format_named, side="Input", known=("Text", "KeyValueText", "SequenceFile"))
InputFormat = Annotated[str, Checked(_input_format)]


class HadoopInputs(Inputs):
    """Files name their own classes, and batches size themselves: `batchSize` changes nothing."""

    def sequenceFile(
        self,
        path: PathLike,
        keyClass: str | None = None,
        valueClass: str | None = None,
        keyConverter: Converter | None = None,
        valueConverter: Converter | None = None,
        minSplits: int | None = None,
        batchSize: int = 0,
    ) -> Pairs:
        """The keys and values of SequenceFiles, compressed or not."""
        _check_classes(keyClass, valueClass, keyConverter, valueConverter)
        return self._pairs(path, "SequenceFile", None, self._at_least(minSplits))

    def hadoopFile(
        self,
        path: PathLike,
        inputFormatClass: InputFormat,
        keyClass: str,
        valueClass: str,
        keyConverter: Converter | None = None,
        valueConverter: Converter | None = None,
        conf: Conf = None,
        batchSize: int = 0,
    ) -> Pairs:
        """The pairs of TextInputFormat, KeyValueTextInputFormat or SequenceFileInputFormat."""
        format = _input_format(inputFormatClass)
        _check_classes(keyClass, valueClass, keyConverter, valueConverter)
        is_old = ".mapred." in inputFormatClass
        return self._pairs(path, format, conf, self._at_least(None) if is_old else 1)

    def hadoopRDD(
        self,
        inputFormatClass: InputFormat,
        keyClass: str,
        valueClass: str,
        keyConverter: Converter | None = None,
        valueConverter: Converter | None = None,
        conf: Conf = None,
        batchSize: int = 0,
    ) -> Pairs:
        """As `hadoopFile`, with the path in `conf`."""
        _input_format(inputFormatClass)
        path = JobSettings(self._conf.getAll(), conf).required("input")
        return self.hadoopFile(
            path, inputFormatClass, keyClass, valueClass, keyConverter, valueConverter, conf
        )

    newAPIHadoopFile = hadoopFile
    newAPIHadoopRDD = hadoopRDD

    def _pairs(self, path: PathLike, format: str, conf: Conf, at_least: int) -> Pairs:
        job = JobSettings(self._conf.getAll(), conf)
        job.refuse("path filter", "longest line")
        can_split: Callable[[str], bool] = bool
        read: Callable[[Split], Iterator[list[Any]]] = sequence_files.read_pairs
        if format != "SequenceFile":
            delimiter = (job.get("delimiter") or "").encode() or None
            can_split = partial(keyed_text.can_split, delimiter)
            read = partial(keyed_text.read_records, delimiter)
        files = self._list(path, "read" if job.flag("recursive") else "refuse")
        pairs = self._file_rdd(sources.byte_ranges(files, at_least, can_split, read))
        if format == "KeyValueText":
            pairs = pairs.map(partial(_key_and_value, (job.get("input separator") or "\t")[0]))
        return pairs.setName(showable(path))


def _check_classes(key: str | None, value: str | None, *converters: str | None) -> None:
    refuse_converters(*converters)
    with sources.storage_errors():
        for name in filter(None, (key, value)):
            writable(name)


def _key_and_value(separator: str, record: tuple[int, str]) -> tuple[str, str]:
    key, _, value = record[1].partition(separator)
    return key, value
