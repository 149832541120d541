"""Cache a log's errors, then search them again and again: log_mining.py [PATH [TERM ...]].

With no path, it searches a generated log.
"""

import sys

from rayrdd import SparkContext

MESSAGES = ["INFO served", "INFO served", "ERROR disk full", "INFO idle", "ERROR query timeout"]


def generated_line(number):
    return f"host-{number % 7} {MESSAGES[number % len(MESSAGES)]}"


with SparkContext(appName="log mining") as sc:
    lines = sc.textFile(sys.argv[1]) if sys.argv[1:] else sc.range(100_000).map(generated_line)
    errors = lines.filter(lambda line: "ERROR" in line).cache()
    print("errors:", errors.count())  # Reads the log. The searches below read the cache.
    for term in sys.argv[2:] or ["timeout", "host-3"]:
        print(f"{term}:", errors.filter(lambda line, term=term: term in line).count())
