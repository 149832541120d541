"""The loop that a benchmark's program runs, under either engine. See `harness.Program`."""

import json
import sys
import time


def serve(jobs, to_json=lambda answer: answer):
    for line in sys.stdin:
        started = time.perf_counter()
        answer = jobs[line.strip()]()
        seconds = time.perf_counter() - started
        print(json.dumps({"seconds": seconds, "answer": to_json(answer)}), flush=True)
