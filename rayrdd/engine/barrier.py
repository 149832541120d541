"""Where the tasks of a barrier stage wait for one another."""

import asyncio

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rayrdd.engine.blocks import this_node
from rayrdd.engine.messages import Gang
from rayrdd.errors import SparkRuntimeException


class _Rendezvous:
    def __init__(self, size: int) -> None:
        self._size = size
        self._messages: dict[int, str] = {}
        self._round: asyncio.Future[list[str] | None] | None = None
        self._deserted = False

    async def meet(self, partition: int, message: str) -> list[str] | None:
        if self._deserted:
            return None
        this_round = self._round = self._round or asyncio.get_running_loop().create_future()
        self._messages[partition] = message
        if len(self._messages) == self._size:
            this_round.set_result([self._messages[index] for index in range(self._size)])
            self._messages, self._round = {}, None
        return await this_round

    async def leave(self) -> None:
        self._deserted = True
        if self._round:
            self._round.set_result(None)
            self._round = None


def assemble(addresses: list[str], runtime_env: object) -> Gang:
    """A meeting place beside the driver. It lasts for as long as a task refers to it."""
    actor = ray.remote(_Rendezvous).options(
        num_cpus=0,
        max_concurrency=len(addresses) + 1,
        scheduling_strategy=NodeAffinitySchedulingStrategy(this_node(), soft=False),
        runtime_env=runtime_env,
    )
    return Gang(actor.remote(len(addresses)), addresses)


def meet(gang: Gang, partition: int, message: str) -> list[str]:
    """Wait for every task of the stage, and return their messages in partition order."""
    messages: list[str] | None = ray.get(gang.rendezvous.meet.remote(partition, message))
    if messages is None:
        raise SparkRuntimeException(
            "Another task of this barrier stage ended without reaching the barrier. "
            "Every task must call barrier() and allGather() equally often."
        )
    return messages


def leave(gang: Gang) -> None:
    """Tell the others that this task has ended, so that none waits for it for ever."""
    ray.get(gang.rendezvous.leave.remote())
