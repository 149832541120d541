"""DStreams: a stream as a sequence of RDDs, one for each interval of time."""

from rayrdd.streaming.context import StreamingContext
from rayrdd.streaming.dstream import DStream
from rayrdd.streaming.listener import StreamingListener

__all__ = ["DStream", "StreamingContext", "StreamingListener"]
