"""Check that answers stay exact when workers, nodes or drivers die, or a host is cut off."""

import argparse
import sys

import hosts
import kills
import streams
from ray_cluster import has_namespaces


def main():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--runs", type=int, default=50, help="runs with random kills (50)")
    parser.add_argument("--stream-kills", type=int, default=30, help="kills in a stream (30)")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--no-hosts", action="store_true", help="skip the run that needs root")
    options = parser.parse_args()
    if not options.no_hosts and not has_namespaces():
        parser.error("the run across hosts needs root and iproute2; or pass --no-hosts")

    for seed in range(options.first_seed, options.first_seed + options.runs):
        kills.run(seed)
    if options.stream_kills:
        streams.run(options.first_seed, options.stream_kills)
    if not options.no_hosts:
        hosts.run()
    runs = options.runs + bool(options.stream_kills) + (not options.no_hosts)
    print(f"chaos: {runs} passed, 0 failed")


if __name__ == "__main__":
    sys.exit(main())
