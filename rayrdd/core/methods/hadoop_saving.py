"""Writing an RDD of pairs in Hadoop's formats."""

import reprlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated, Any

from rayrdd.core.hadoop import Conf, Converter, JobSettings, format_named, refuse_converters
from rayrdd.core.methods.actions import Actions
from rayrdd.core.methods.base import T_co
from rayrdd.core.methods.saving import Saving, Write
from rayrdd.core.sources import storage_errors
from rayrdd.errors import IllegalArgumentException, PySparkTypeError
from rayrdd_dataframe.data.java_numbers import java_double
from rayrdd_dataframe.marks import Checked
from rayrdd_storage import block_codecs, compression, sequence_files, text
from rayrdd_storage.paths import PathLike
from rayrdd_storage.writables import class_for

_output_format = partial(format_named, side="Output", known=("Text", "SequenceFile"))
OutputFormat = Annotated[str, Checked(_output_format)]
_OLD_FORMAT = "org.apache.hadoop.mapred.{}OutputFormat"
_NEW_TEXT_FORMAT = "org.apache.hadoop.mapreduce.lib.output.TextOutputFormat"


class HadoopSaving(Saving[T_co], Actions[T_co]):
    """Where no class is named, the first pair's key and value decide a SequenceFile's classes."""

    def saveAsSequenceFile(self, path: PathLike, compressionCodecClass: str | None = None) -> None:
        """Write pairs of None, booleans, numbers, strings, bytes or dicts as SequenceFiles."""
        format = _OLD_FORMAT.format("SequenceFile")
        self.saveAsHadoopFile(path, format, compressionCodecClass=compressionCodecClass)

    def saveAsHadoopFile(
        self,
        path: PathLike,
        outputFormatClass: OutputFormat,
        keyClass: str | None = None,
        valueClass: str | None = None,
        keyConverter: Converter | None = None,
        valueConverter: Converter | None = None,
        conf: Conf = None,
        compressionCodecClass: str | None = None,
    ) -> None:
        """Write pairs as Hadoop's TextOutputFormat or SequenceFileOutputFormat does."""
        format = _output_format(outputFormatClass)
        refuse_converters(keyConverter, valueConverter)
        job = self._job_settings(conf)
        job.refuse("base name")
        codec, unit = compressionCodecClass, "BLOCK"
        if not codec and job.flag("compress"):
            codec, unit = job.get("codec") or block_codecs.DEFAULT, job.get("unit") or "RECORD"
        write: Write
        with storage_errors():
            if format == "Text":
                separator = job.get("output separator")
                write = partial(_write_text, "\t" if separator is None else separator)
                suffix = compression.suffix_for(codec)
            else:
                classes = keyClass or job.get("key class"), valueClass or job.get("value class")
                write, suffix = partial(_write_sequence, self._layout(classes, codec, unit)), ""
            self._save(path, write, suffix, "" if ".mapred." in outputFormatClass else "r-")

    def saveAsNewAPIHadoopFile(
        self,
        path: PathLike,
        outputFormatClass: OutputFormat,
        keyClass: str | None = None,
        valueClass: str | None = None,
        keyConverter: Converter | None = None,
        valueConverter: Converter | None = None,
        conf: Conf = None,
    ) -> None:
        """As `saveAsHadoopFile`, for the classes of `org.apache.hadoop.mapreduce`."""
        self.saveAsHadoopFile(
            path, outputFormatClass, keyClass, valueClass, keyConverter, valueConverter, conf
        )

    def saveAsHadoopDataset(
        self,
        conf: Conf,
        keyConverter: Converter | None = None,
        valueConverter: Converter | None = None,
    ) -> None:
        """As `saveAsHadoopFile`, with the path and the classes in `conf`."""
        format = self._job_settings(conf).get("old format") or _OLD_FORMAT.format("Text")
        self._save_dataset(format, conf, keyConverter, valueConverter)

    def saveAsNewAPIHadoopDataset(
        self,
        conf: Conf,
        keyConverter: Converter | None = None,
        valueConverter: Converter | None = None,
    ) -> None:
        """As `saveAsNewAPIHadoopFile`, with the path and the classes in `conf`."""
        format = self._job_settings(conf).get("new format") or _NEW_TEXT_FORMAT
        self._save_dataset(format, conf, keyConverter, valueConverter)

    def _save_dataset(self, format: str, conf: Conf, *converters: str | None) -> None:
        _output_format(format)
        refuse_converters(*converters)
        self.saveAsHadoopFile(self._job_settings(conf).required("output"), format, conf=conf)

    def _job_settings(self, conf: Conf) -> JobSettings:
        return JobSettings(self.context.getConf().getAll(), conf)

    def _layout(
        self, classes: tuple[str | None, str | None], codec: str | None, unit: str
    ) -> sequence_files.Layout:
        if unit not in ("NONE", "RECORD", "BLOCK"):
            raise IllegalArgumentException(
                f"Compression is by NONE, RECORD or BLOCK, not {unit!r}."
            )
        first = next(_pairs([] if all(classes) else self.take(1)), (None, None))
        key, value = (name or class_for(sample) for name, sample in zip(classes, first))
        codec = block_codecs.hadoop_class(codec) if codec and unit != "NONE" else None
        layout = sequence_files.Layout(key, value, codec, bool(codec) and unit == "BLOCK")
        layout.check()
        return layout


def _pairs(records: Iterable[Any]) -> Iterator[Any]:
    for record in records:
        if not isinstance(record, tuple | list) or len(record) != 2:
            raise PySparkTypeError(
                f"Hadoop's formats hold (key, value) pairs, not {reprlib.repr(record)}.",
                "NOT_EXPECTED_TYPE",
            )
        yield record


def _write_sequence(layout: sequence_files.Layout, path: str, records: Iterable[Any]) -> None:
    sequence_files.write_pairs(layout, path, _pairs(records))


def _write_text(separator: str, path: str, records: Iterable[Any]) -> None:
    shown = ([_as_text(one) for one in pair if one is not None] for pair in _pairs(records))
    text.write_lines(path, (separator.join(parts) for parts in shown if parts))


def _as_text(value: object) -> str:
    """The value as its Writable prints."""
    match value:
        case None:
            return "(null)"
        case bool():
            return str(value).lower()
        case float():
            return java_double(value)
        case bytes() | bytearray():
            return value.hex(" ")
        case dict():
            entries = (f"{_as_text(key)}={_as_text(item)}" for key, item in value.items())
            return f"{{{', '.join(entries)}}}"
    class_for(value)  # It refuses what no Writable holds.
    return str(value)
