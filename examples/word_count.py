"""Print the most common words of some text files: word_count.py PATH [HOW_MANY]."""

import re
import sys
from operator import add

from rayrdd import SparkContext

if len(sys.argv) not in (2, 3):
    sys.exit(__doc__)
how_many = int(sys.argv[2]) if len(sys.argv) == 3 else 10
WORD = re.compile(r"\w+(?:'\w+)*")

with SparkContext(appName="word count") as sc:
    words = sc.textFile(sys.argv[1]).flatMap(lambda line: WORD.findall(line.lower()))
    counts = words.map(lambda word: (word, 1)).reduceByKey(add)
    for word, count in counts.takeOrdered(how_many, key=lambda pair: (-pair[1], pair[0])):
        print(word, count)
