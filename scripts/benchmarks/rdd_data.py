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
    for name, lines in (files | _shop_files(chance, rows)).items():
        with open(folder / name, "w", encoding="utf-8") as file:
            file.writelines(line + "\n" for line in lines)


def _shop_files(chance, rows):
    """For the second set: wider rows, a header, floats, accents and a few damaged lines."""
    letters = string.ascii_letters * 4 + "éüñ"
    terms = ["".join(chance.choices(letters, k=chance.randint(3, 12))) for _ in range(20_000)]
    skew = list(itertools.accumulate(rank**-0.8 for rank in range(1, len(terms) + 1)))
    customers = rows // 4

    def review():
        said = chance.choices(terms, cum_weights=skew, k=chance.randint(1, 15))
        return " ".join(word + chance.choice(("", "", "", "", ",", ".")) for word in said)

    def request():
        address = ".".join(str(chance.randrange(256)) for _ in range(4))
        status = chance.choice((200, 200, 200, 200, 301, 404, 500, 503))
        path = f"/item/{chance.randrange(50_000)}"
        return (
            f'{address} - - [14/Mar/2026] "GET {path} HTTP/1.1" {status} {chance.randrange(9999)}'
        )

    def order(n):
        day = f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        who, what = chance.randrange(customers), chance.choice(terms)
        cells = (n, who, day, what, chance.randint(1, 9), f"{chance.uniform(1, 500):.2f}")
        return "\t".join(map(str, cells[:2] if chance.random() < 1e-4 else cells))

    def reading(n):
        place = {"site": chance.choice(terms), "floor": chance.randrange(9)}
        celsius = round(chance.gauss(20, 5), 2)
        return json.dumps({"at": n, "sensor": chance.randrange(5000), "place": place, "c": celsius})

    def follow():
        return f"{chance.randrange(rows // 8)},{int(chance.random() ** 3 * rows) // 8}"

    return {
        "reviews": (review() for _ in range(rows)),
        "requests": (request() for _ in range(2 * rows)),
        "orders": itertools.chain(["id\twho\tday\twhat\tunits\tprice"], map(order, range(rows))),
        "customers": (f"{n}|{chance.choice(terms)}|{n % 40}" for n in range(customers)),
        "readings": map(reading, range(rows)),
        "follows": (follow() for _ in range(rows)),
    }
