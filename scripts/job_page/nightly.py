"""The job in the manual's picture: two inputs, a join and a total, on three local nodes."""

import random
import shutil
import sys
import tempfile
from operator import add
from pathlib import Path

from browser import chromium
from rayrdd import SparkContext

ORDERS, CUSTOMERS, REGIONS = 1_500_000, 200_000, 12


def write_inputs(folder):
    draw = random.Random(1).randrange
    with open(folder / "orders", "w") as file:
        file.writelines(f"{draw(CUSTOMERS)},{draw(10_000)}\n" for _ in range(ORDERS))
    with open(folder / "customers", "w") as file:
        file.writelines(f"{number},{draw(REGIONS)}\n" for number in range(CUSTOMERS))


def parse(line):
    key, value = line.split(",")
    return int(key), int(value)


def revenue_by_region(sc, folder):
    orders = sc.textFile(folder / "orders", 12).setName("orders")
    customers = sc.textFile(folder / "customers", 4).setName("customers")
    spent = orders.map(parse).reduceByKey(add, 9)
    joined = customers.map(parse).join(spent, 9)
    sc.setJobDescription("Revenue by region")
    return joined.values().reduceByKey(add, 3).collect()


def main(picture):
    program = shutil.which("chromium") or sys.exit("This needs chromium on the PATH.")
    with (
        tempfile.TemporaryDirectory() as folder,
        SparkContext("local-cluster[3,1,1024]", "nightly-sales") as sc,
    ):
        write_inputs(Path(folder))
        sc.range(3, numSlices=3).count()  # The workers start.
        revenue_by_region(sc, Path(folder))
        with chromium(program) as tab:
            tab.open(f"{sc.uiWebUrl}/#jobs/1")
            tab.wait_for("Succeeded")
            picture.parent.mkdir(exist_ok=True)
            picture.write_bytes(tab.screenshot())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
