"""The serializers that a program may hand to `SparkContext`. Records are pickled regardless."""

import marshal
import pickle
from typing import Any

import cloudpickle


class CloudPickleSerializer:
    def dumps(self, obj: Any) -> bytes:
        return cloudpickle.dumps(obj)  # type: ignore[no-any-return]

    def loads(self, obj: bytes) -> Any:
        return pickle.loads(obj)


class MarshalSerializer:
    def dumps(self, obj: Any) -> bytes:
        return marshal.dumps(obj)

    def loads(self, obj: bytes) -> Any:
        return marshal.loads(obj)


CPickleSerializer = PickleSerializer = CloudPickleSerializer


class BatchedSerializer:
    """Names a serializer and a batch size. Batches size themselves regardless."""

    def __init__(self, serializer: object, batchSize: int = -1) -> None:
        self.serializer = serializer
        self.batchSize = batchSize


AutoBatchedSerializer = BatchedSerializer
