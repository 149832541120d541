"""Seeded input files for the RDD suite. At scale 1 each has at least a million records."""

import itertools
import json
import random
import string

MILLION = 1_000_000


def generate(folder, scale, seed):
    chance = random.Random(seed)
    rows = int(MILLION * scale)
    vocabulary = [
        "".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 10)))
        for _ in range(50_000)
    ]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def words(count):
        return " ".join(chance.choices(vocabulary, cum_weights=zipf, k=count))

    def below(limit):
        return int(chance.random() * limit)

    def log_line(n):
        level = ("INFO", "INFO", "INFO", "DEBUG", "DEBUG", "WARN", "INFO", "ERROR")[below(8)]
        clock = f"{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}"
        return f"2026-03-14 {clock} {level} host-{below(200)} {words(6)}"

    def event(n):
        fields = {
            "id": n,
            "user": f"u{below(rows // 20)}",
            "kind": words(1),
            "cents": below(10_000),
        }
        return json.dumps(fields | {"tags": words(2).split()})

    files = {
        "text": (words(10) for _ in range(rows)),
        "log": map(log_line, range(2 * rows)),
        "pairs": (f"k{below(rows // 2)},{below(MILLION)}" for _ in range(rows)),
        "lookup": (f"k{n},{below(MILLION)}" for n in chance.sample(range(rows), rows)),
        "events": map(event, range(rows)),
        "edges": (f"{below(rows // 10)} {below(rows // 10)}" for _ in range(rows)),
    }
    for name, lines in files.items():
        with open(folder / name, "w") as file:
            file.writelines(line + "\n" for line in lines)
