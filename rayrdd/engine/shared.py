"""The cache that applications on one cluster share: named datasets that outlive their makers."""

from dataclasses import dataclass, replace
from typing import Any

import ray

from rayrdd.engine import blocks
from rayrdd.engine.blocks import Block
from rayrdd.engine.nodes import build
from rayrdd.errors import IllegalArgumentException, SparkRuntimeException

_NAMESPACE = "rayrdd"
_HEAD = {"node:__internal_head__": 0.001}


@dataclass(frozen=True)
class Published:
    #: Each partition's node and blocks.
    partitions: list[tuple[str, list[Block]]]
    #: Each partition's pickle file, from which it is read back if it is lost.
    backing: list[str] | None


class _Catalog:
    """A detached actor on the head node. Objects die with their owner, so it must own them."""

    def __init__(self) -> None:
        self._published: dict[str, Published] = {}

    def publish(self, name: str, lent: Published) -> str:
        if name in self._published:
            return "taken"
        partitions = [(node, [_own(node, b) for b in some]) for node, some in lent.partitions]
        try:
            # Asked on each block's own node, so that the data does not travel here.
            ray.get([blocks.call_on(node, len, b.where) for node, some in partitions for b in some])
        except ray.exceptions.RayError:
            return "lost"
        self._published[name] = replace(lent, partitions=partitions)
        return "published"

    def open(self, name: str) -> Published | None:
        return self._published.get(name)

    def names(self) -> list[str]:
        return sorted(self._published)

    def drop(self, name: str) -> bool:
        return self._published.pop(name, None) is not None


def _own(node: str, block: Block) -> Block:
    """A copy of `block` on the node that holds it, made by a task that the caller submits."""
    return Block(blocks.call_on(node, blocks.contents, block, max_retries=0), block.size)


def publish(name: str, published: Published) -> bool:
    """Hand blocks over to the cluster. Returns False if some were lost on the way."""
    outcome = _call("publish", name, published)
    if outcome == "taken":
        raise name_taken(name)
    return bool(outcome == "published")


def lookup(name: str) -> Published:
    published: Published | None = _call("open", name)
    if published is None:
        raise _unknown(name)
    return published


def names() -> list[str]:
    return list(_call("names"))


def drop(name: str) -> None:
    if not _call("drop", name):
        raise _unknown(name)


def name_taken(name: str) -> IllegalArgumentException:
    return IllegalArgumentException(f"A shared RDD named {name!r} exists; dropShared removes it.")


def _unknown(name: str) -> IllegalArgumentException:
    return IllegalArgumentException(f"No shared RDD is named {name!r}. There are: {names()}")


def _call(method: str, *arguments: Any) -> Any:
    catalog = (
        ray.remote(_Catalog)
        .options(
            # Chunks have no stable format, so each build of rayrdd has a catalog of its own.
            name=f"shared cache of {build()}",
            namespace=_NAMESPACE,
            lifetime="detached",
            get_if_exists=True,
            num_cpus=0,
            resources=_HEAD,
        )
        .remote()
    )
    try:
        return ray.get(getattr(catalog, method).remote(*arguments))
    except ray.exceptions.RayActorError as error:
        raise SparkRuntimeException(f"The shared cache's process has died: {error}") from None
