"""Passing a partition through another program."""

import contextlib
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from rayrdd.errors import PySparkRuntimeError


def through_command(
    command: str, env: dict[str, str], check_code: bool, records: Iterable[object]
) -> Iterator[str]:
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            shlex.split(command),
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
        ) as process,
        ThreadPoolExecutor(1) as feeder,
    ):
        assert process.stdin and process.stdout
        feeding = feeder.submit(_feed, records, process.stdin)
        try:
            for line in process.stdout:
                yield line.removesuffix(b"\n").decode()
            # An error upstream must not pass for the end of the input.
            feeding.result()
            process.wait()
        finally:
            process.kill()
            process.stdout.close()
        complaints.seek(0)
        sys.stderr.write(complaints.read().decode(errors="replace"))
    if check_code and process.returncode:
        raise PySparkRuntimeError(
            f"The command `{command}` exited with status {process.returncode}.",
            "PIPE_FUNCTION_EXITED",
        )


def _feed(records: Iterable[object], stdin: IO[bytes]) -> None:
    try:
        for record in records:
            line = str(record).rstrip("\n").encode() + b"\n"
            try:
                stdin.write(line)
            except BrokenPipeError:  # A command such as `head` may stop reading.
                return
    finally:
        with contextlib.suppress(BrokenPipeError):
            stdin.close()
