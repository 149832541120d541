"""The kinds of job in rdd_jobs.py, written with named functions and run on other data."""

import functools
import json
import sys
from operator import add, itemgetter

from pyspark import SparkConf, SparkContext

from serving import serve

master, folder = sys.argv[1:]
quiet = [("spark.log.level", "ERROR"), ("spark.ui.showConsoleProgress", "false")]
sc = SparkContext(master, "bench", conf=SparkConf().setAll(quiet))

DAMPING = 0.85


def lines(name):
    return sc.textFile(f"{folder}/{name}")


def tiny():
    return sc.parallelize(range(100)).map(abs).reduce(add)


def tokenize(line):
    tokens = []
    for token in line.lower().split(" "):
        token = token.strip(",.")
        if len(token) > 3:
            tokens.append(token)
    return tokens


def with_one(token):
    return token, 1


def word_count():
    counts = lines("reviews").flatMap(tokenize).map(with_one).reduceByKey(add)
    return counts.top(20, key=itemgetter(1, 0))


def is_server_error(line):
    status = int(line.split()[-2])
    return 500 <= status < 600


def filter_log():
    return lines("requests").filter(is_server_error).count()


@functools.cache
def cached_requests():
    requests = lines("requests").cache()
    requests.count()
    return requests


def cached_filter():
    return cached_requests().filter(is_server_error).count()


def parse_order(line):
    fields = line.split("\t")
    if len(fields) < 6 or fields[0] == "id":
        return None
    return int(fields[1]), fields[2], fields[3], int(fields[4]) * float(fields[5])


def is_present(order):
    return order is not None


def orders():
    return lines("orders").map(parse_order).filter(is_present)


def spending(order):
    customer, _, _, amount = order
    return customer, amount


def median(amounts):
    ordered = sorted(amounts)
    return ordered[len(ordered) // 2]


def group_by_key():
    return round(orders().map(spending).groupByKey().mapValues(median).values().sum())


def parse_customer(line):
    customer, name, region = line.split("|")
    return int(customer), (name, int(region))


def by_region(row):
    _, (amount, (_, region)) = row
    return region, amount


def join():
    joined = orders().map(spending).join(lines("customers").map(parse_customer))
    return sorted(joined.map(by_region).reduceByKey(add).mapValues(round).collect())


def day_and_amount(order):
    return order[1], -order[3]


def sort_by():
    ordered = orders().sortBy(day_and_amount).collect()
    return len(ordered), list(map(day_and_amount, ordered[:: len(ordered) // 50]))


def month_and_product(order):
    return order[1][:7], order[2]


def distinct():
    return orders().map(month_and_product).distinct().count()


def parse_reading(line):
    reading = json.loads(line)
    return (reading["sensor"], reading["place"]["floor"]), reading["c"]


def absorb(summary, celsius):
    total, count, highest = summary
    return total + celsius, count + 1, max(highest, celsius)


def merge(first, second):
    return first[0] + second[0], first[1] + second[1], max(first[2], second[2])


def rank_of_summary(entry):
    place, (total, count, highest) = entry
    return round(total / count, 6), highest, place


def json_aggregate():
    summaries = lines("readings").map(parse_reading).aggregateByKey((0.0, 0, -273.0), absorb, merge)
    return summaries.map(rank_of_summary).top(20)


def parse_follow(line):
    follower, followed = line.split(",")
    return int(follower), int(followed)


def shares_of(entry):
    _, (targets, rank) = entry
    count = len(targets)
    for target in targets:
        yield target, rank / count


def start(_):
    return 1.0


def damped(rank):
    return 1 - DAMPING + DAMPING * rank


def pagerank():
    links = lines("follows").map(parse_follow).distinct().groupByKey().cache()
    ranks = links.mapValues(start)
    for _ in range(5):
        ranks = links.join(ranks).flatMap(shares_of).reduceByKey(add).mapValues(damped)
    best = ranks.top(10, key=itemgetter(1))
    links.unpersist()
    return [(page, round(rank, 6)) for page, rank in best]


serve(globals())
sc.stop()
