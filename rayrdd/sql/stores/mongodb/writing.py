"""Writing a collection: tasks fill a staging one, and the commit moves one attempt of each."""

import uuid
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pymongo import ReadPreference, ReplaceOne, UpdateOne
from pymongo.collection import Collection
from pymongo.read_concern import ReadConcern

from rayrdd.errors import AnalysisException, SparkRuntimeException
from rayrdd.sql import datasource as api
from rayrdd.sql.stores.mongodb.target import Document, Target
from rayrdd.sql.stores.mongodb.values import Spelling
from rayrdd_dataframe import types as T
from rayrdd_storage.batches import batches

_BATCH_DOCUMENTS = 512
_WHEN_MATCHED = {"replace": "replace", "update": "merge", "insert": "fail"}


@dataclass
class _Attempt(api.WriterCommitMessage):
    token: str
    documents: int


class Writer(api.DataSourceArrowWriter):
    def __init__(self, target: Target, schema: T.StructType, overwrite: bool) -> None:
        self._target = target
        self._overwrite = overwrite
        self._staging = f"rayrdd_staging_{uuid.uuid4().hex}"
        self._successor = f"{self._staging}_whole"
        self._operation = target.choice("operationType", *_WHEN_MATCHED)
        self._upserts = target.options.flag("upsertDocument", True) or self._operation == "insert"
        if overwrite and not self._upserts:
            raise AnalysisException("An overwrite with upsertDocument=false would keep no row.")
        self._keeps_indexes = target.choice("truncateMode", "drop", "truncate") == "truncate"
        self._batch = max(1, int(target.number("maxBatchSize", _BATCH_DOCUMENTS)))
        self._document = Spelling(
            target.options.flag("ignoreNullValues"),
            target.choice("convertJson", "false", "objectOrArrayOnly", "any", "true"),
        ).writer(schema)
        listed = "_id" if self._operation == "insert" else target.options.text("idFieldList", "_id")
        self._keys = [name.strip() for name in listed.split(",")]
        if len(set(schema.names)) < len(schema):
            raise AnalysisException(
                f"A name occurs twice in {schema.names}.", "COLUMN_ALREADY_EXISTS"
            )
        if self._keys != ["_id"] and (absent := set(self._keys) - set(schema.names)):
            raise AnalysisException(f"idFieldList names {sorted(absent)}, which are not columns.")

    def write(self, iterator: Iterator[pa.RecordBatch]) -> _Attempt:
        token, count = uuid.uuid4().hex, 0
        rows = (row for batch in iterator for row in batch.to_pylist())
        with self._target.opened() as collection:
            for some in batches(map(self._document, rows), self._batch):
                for document in some:
                    # The server gives these an `_id` each. A null would make them one document.
                    if document.get("_id") is None:
                        document.pop("_id", None)
                staged = [{"attempt": token, "document": document} for document in some]
                collection.database[self._staging].insert_many(staged)
                count += len(staged)
        return _Attempt(token, count)

    def commit(self, messages: list[Any]) -> None:
        with self._target.opened() as collection:
            if self._overwrite:
                successor = collection.database.create_collection(self._successor)
                self._move(messages, successor)
                if self._keeps_indexes:
                    successor.aggregate([{"$out": collection.name}])
                else:
                    successor.rename(collection.name, dropTarget=True)
            else:
                self._move(messages, collection)
        try:
            self._clean_up()
        except SparkRuntimeException as error:  # A caller who retried would write the rows again.
            warnings.warn(
                f"{self._staging} is left over, and can be dropped: {error}", stacklevel=2
            )

    def abort(self, messages: list[Any]) -> None:
        self._clean_up()

    def _clean_up(self) -> None:
        with self._target.opened() as collection:
            for name in (self._staging, self._successor):
                collection.database.drop_collection(name)

    def _move(self, attempts: list[_Attempt], destination: Collection[Document]) -> None:
        # The URI may ask for reads from a secondary, or of what a majority has. Both can lag.
        staging = destination.database.get_collection(
            self._staging, read_preference=ReadPreference.PRIMARY, read_concern=ReadConcern("local")
        )
        winners = {"attempt": {"$in": [one.token for one in attempts]}}
        if staging.count_documents(winners) != sum(one.documents for one in attempts):
            raise SparkRuntimeException(
                "MongoDB lost documents before the write was complete, as it may in a failover or "
                "with writeConcern.w=0. The collection is unchanged."
            )
        comment = self._target.options.get("comment")
        stages: list[Document] = [
            {"$match": winners},
            {"$replaceRoot": {"newRoot": "$document"}},
        ]
        if self._keys == ["_id"]:
            merging = {
                "into": destination.name,
                "whenMatched": _WHEN_MATCHED[self._operation],
                "whenNotMatched": "insert" if self._upserts else "discard",
            }
            staging.aggregate([*stages, {"$merge": merging}], comment=comment)
            return
        # The server merges on other fields only if they have a unique index.
        for some in batches(staging.aggregate(stages), self._batch):
            destination.bulk_write(list(map(self._request, some)), comment=comment)

    def _request(self, document: Document) -> ReplaceOne[Document] | UpdateOne:
        # `$eq` keeps a value that looks like a query from being run as one.
        same = {key: {"$eq": document.get(key)} for key in self._keys}
        if self._operation == "update":
            return UpdateOne(same, {"$set": document}, upsert=self._upserts)
        return ReplaceOne(same, document, upsert=self._upserts)
