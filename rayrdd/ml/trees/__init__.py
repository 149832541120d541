"""The one grower behind decision trees, random forests and boosted trees.

Features are binned once. Each level of all the trees then takes a pass: tasks sum their rows into
`histograms`, a shuffle adds those up, and the reducers send the driver each node's best split.
"""
