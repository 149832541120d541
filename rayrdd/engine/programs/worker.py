"""Ray's own worker, made to end with its raylet even while it is starting."""

import ctypes
import gc
import os
import runpy
import signal
import sys

_PR_SET_PDEATHSIG = 1


def main() -> None:
    # One that has yet to connect would go on trying for minutes.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.readlink(f"/proc/{os.environ['RAY_RAYLET_PID']}/exe")  # Raises if that was too late.
    if not sys.flags.safe_path:
        del sys.path[0]
    # Imports make no garbage, so the collector need not look at them now or later.
    gc.disable()
    import ray  # noqa: F401

    gc.freeze()
    gc.enable()
    runpy.run_module("ray._private.workers.default_worker", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
