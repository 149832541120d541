"""Holds the port of Ray's runtime-env agent, and becomes that agent at the first request.

rayrdd's own tasks never need that agent, but a program's own Ray tasks and actors may.
"""

import select
import sys


def main(descriptor: str, command: str) -> None:
    if sys.stdin in select.select([int(descriptor), sys.stdin], [], [])[0]:
        return  # The driver has gone.
    import runpy
    import shlex
    import socket

    words = shlex.split(command)
    sys.argv = [*words[words.index("-u") + 1 :], "--runtime-env-agent-port=0"]
    # It serves on our socket, so that the port is never free for another user to take.
    listener = socket.socket(fileno=int(descriptor))
    web = runpy.run_path(sys.argv[0])["web"]
    run_app = web.run_app
    web.run_app = lambda app, **options: run_app(app, **options | {"sock": listener})
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
