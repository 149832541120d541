"""Seeded input for the width suite: a table of events, two to join it with, and two text files."""

import duckdb

_MEASURES = [f"m{at}" for at in range(12)]
_WORDS = _TEXTS = 5000


def _draw(limit, salt):
    return f"(hash(hash(i, getvariable('seed'), '{salt}')) % ({limit}))::BIGINT"


def _events(rows):
    """`account` has few rows for each value. Half of the rows have the same `product`."""
    measures = (
        f"{_draw(10 ** (1 + at % 6), name)}{' / 100' if at % 2 else '::INT'} AS {name}"
        for at, name in enumerate(_MEASURES)
    )
    return f"""
        SELECT i AS id,
            'acct-' || hex(hash({_draw(rows // 2, "account")}) >> 16) AS account,
            1000000 // (1 + {_draw(1_000_000, "product")}) AS product,
            'kind-' || {_draw(12, "kind")} AS kind,
            {_draw(100_000, "cents")} AS cents,
            if({_draw(20, "unscored")} = 0, NULL, {_draw(1 << 30, "score")} / {1 << 30}) AS score,
            to_timestamp(1700000000 + {_draw(30_000_000, "at")}) AS at,
            getvariable('texts')[1 + {_draw(_TEXTS, "text")}] || ' #' || i AS note,
            ['tag-' || (hash(hash(i, n)) % {_WORDS}) FOR n IN range({_draw(5, "tags")})] AS tags,
            {{'city': 'city-' || {_draw(3000, "city")}, 'floor': {_draw(40, "floor")}}} AS place,
            {", ".join(measures)}
        FROM range({rows}) AS numbers(i)
    """


def generate(folder, rows, seed):
    folder.mkdir()
    database = duckdb.connect()
    database.execute(f"SET TimeZone = 'UTC'; SET VARIABLE seed = {int(seed)}")
    database.execute(f"""
        SET VARIABLE texts = (
            SELECT list(array_to_string([
                lower(hex(hash(hash(i, n)) % {_WORDS} * 7919))
                FOR n IN range(5 + {_draw(40, "words")})
            ], ' ') ORDER BY i)
            FROM range({_TEXTS}) AS numbers(i)
        )
    """)

    def write(name, query, options="FORMAT parquet"):
        database.execute(f"COPY ({query}) TO $path ({options})", {"path": str(folder / name)})

    write("events", _events(rows))
    database.read_parquet(str(folder / "events")).create_view("events")
    write("accounts", "SELECT account, min(id) % 50 AS region FROM events GROUP BY 1 ORDER BY 1")
    write("products", "SELECT DISTINCT product, 'aisle-' || product % 30 AS aisle FROM events")
    text = "FORMAT csv, HEADER false, QUOTE ''"
    write("sales", "SELECT id, account, product, cents FROM events", text)
    request = """
        '10.0.' || m2 % 256 || '.' || m4 % 256 || ' [' || epoch(events.at)::BIGINT || '] "GET /'
        || kind || '/' || product || '" ' || [200, 200, 200, 304, 404][1 + m0 % 5] || ' ' || cents
    """
    write("requests", f"SELECT {request} FROM events", f"{text}, DELIMITER '\t'")
