"""SparkContext, RDD, and the variables that tasks share."""
