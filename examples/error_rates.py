"""Count a log's errors over a sliding window, as its lines arrive: error_rates.py [HOST PORT].

With no address, it reads three batches of made-up lines and ends.
"""

import sys
from operator import add, sub

from rayrdd import SparkContext
from rayrdd.streaming import StreamingContext

MADE_UP = [["ERROR disk", "INFO disk", "ERROR net"], ["ERROR disk"], ["INFO net"]]

if len(sys.argv) not in (1, 3):
    sys.exit(__doc__)
ssc = StreamingContext(SparkContext(appName="error rates"), 0.5)
if address := sys.argv[1:]:
    lines = ssc.socketTextStream(address[0], int(address[1]))
else:
    lines = ssc.queueStream(MADE_UP)

errors = lines.filter(lambda line: line.startswith("ERROR ")).map(lambda line: (line.split()[1], 1))
recent = errors.reduceByKeyAndWindow(add, sub, windowDuration=60)
recent.foreachRDD(lambda rdd: print(sorted(rdd.collect())))
if not address:
    lines.window(1.5, 1.5).foreachRDD(lambda _: ssc.stop())

ssc.start()
ssc.awaitTermination()
