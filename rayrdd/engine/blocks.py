"""Blocks: runs of chunks that live inline, in Ray's object store or on a node's disk."""

import contextlib
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rayrdd_storage.codec import framed, unframed

BLOCK_BYTES = 8 << 20
# Below this, bytes travel inside a task's message, which is quicker than an object of their own.
INLINE_BYTES = 24 << 10
# From this size, reading a block where it lies repays the slower way that Ray then stores it.
_MAPPED_BYTES = 256 << 10
_WINDOW_BYTES = 16 << 20
_WINDOW_BLOCKS = 256


class OnDisk(NamedTuple):
    node: str
    path: str
    offset: int


class Block(NamedTuple):
    """`where` is the bytes themselves, an `ObjectRef` or an `OnDisk`."""

    where: Any
    size: int


class BlockLost(BaseException):
    """A block is gone. Not an `Exception`, so that a user's `except` cannot swallow it."""

    def __init__(self, position: int) -> None:
        self.position = position


def pack(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Gather chunks into the contents of blocks of bounded size."""
    gathered: list[bytes] = []
    size = 0
    for chunk in chunks:
        gathered.append(chunk)
        size += len(chunk)
        if size >= BLOCK_BYTES:
            yield b"".join(framed(gathered))
            gathered, size = [], 0
    if gathered:
        yield b"".join(framed(gathered))


def as_object(data: bytes) -> object:
    """A block's contents, to give to Ray, which would copy `bytes` for every reader."""
    return data if len(data) < _MAPPED_BYTES else pickle.PickleBuffer(data)


def put(chunks: Iterable[bytes]) -> list[Block]:
    """Store chunks from the driver. Such blocks outlive every worker and every other node."""
    return [
        Block(data if len(data) <= INLINE_BYTES else ray.put(as_object(data)), len(data))
        for data in pack(chunks)
    ]


def put_bytes(data: bytes) -> list[Block]:
    """Store one value of any size; `get_bytes` gives it back."""
    return put(data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))


def get_bytes(blocks: Sequence[Block]) -> bytes:
    return b"".join(views(blocks))


def read(blocks: Sequence[Block]) -> Iterator[bytes]:
    """The blocks' chunks in order, fetched a few blocks at a time. Raises `BlockLost`."""
    return map(bytes, views(blocks))


def views(blocks: Sequence[Block]) -> Iterator[memoryview]:
    """As `read`, without a copy. Ray can neither spill nor free a block while one is kept."""
    start = 0
    while start < len(blocks):
        stop, size = start, 0
        while stop < min(len(blocks), start + _WINDOW_BLOCKS) and size < _WINDOW_BYTES:
            size += blocks[stop].size
            stop += 1
        window = _fetch(blocks[start:stop], start)
        window.reverse()
        while window:
            yield from unframed(window.pop())
        start = stop


def contents(block: Block) -> bytes:
    """One block's bytes, unopened."""
    try:
        return bytes(_fetch([block], 0)[0])
    except BlockLost:
        raise FileNotFoundError("The block is lost") from None


def delete_files(blocks: Iterable[Block]) -> None:
    """Start deleting the files behind `blocks`. Objects need no call: they go with their refs."""
    elsewhere: dict[str, list[str]] = {}
    for node, path in {block.where[:2] for block in blocks if isinstance(block.where, OnDisk)}:
        if os.path.exists(path):
            _delete([path])
        else:
            elsewhere.setdefault(node, []).append(path)
    for node, paths in elsewhere.items():
        call_on(node, _delete, paths)


def call_on(node: str, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Run a chore on one node, beside its tasks, and return the result's ref."""
    placed = NodeAffinitySchedulingStrategy(node, soft=False)
    chore = _chore.options(scheduling_strategy=placed, **options)
    return chore.remote(function, *arguments)


def this_node() -> str:
    return str(ray.get_runtime_context().get_node_id())


# A lambda is pickled by value, so that a chore can run on a node that lacks rayrdd.
_chore = ray.remote(num_cpus=0, max_retries=2)(lambda function, *arguments: function(*arguments))


def _fetch(window: Sequence[Block], first_position: int) -> list[Any]:
    try:
        handles = [_request(block) for block in window]
        refs = [handle for handle in handles if not isinstance(handle, bytes)]
        fetched = iter(ray.get(refs) if refs else ())
        return [handle if isinstance(handle, bytes) else next(fetched) for handle in handles]
    except (ray.exceptions.OutOfDiskError, ray.exceptions.ObjectStoreFullError):
        raise
    except (ray.exceptions.RayError, FileNotFoundError):
        if len(window) == 1:
            raise BlockLost(first_position) from None
    # One at a time, to learn which it was.
    return [_fetch([block], at)[0] for at, block in enumerate(window, first_position)]


def _request(block: Block) -> Any:
    where = block.where
    if not isinstance(where, OnDisk):
        return where
    if where.node == this_node():
        return _read_file(where, block.size)
    return call_on(where.node, _read_file, where, block.size)


def _read_file(where: OnDisk, size: int) -> bytes:
    with open(where.path, "rb") as file:
        file.seek(where.offset)
        if len(data := file.read(size)) < size:
            raise FileNotFoundError(f"The end of {where.path} is missing")
        return data


def _delete(paths: Iterable[str]) -> None:
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)
