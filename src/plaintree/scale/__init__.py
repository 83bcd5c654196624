"""The same learners over a table that does not fit in memory, on one machine or on Spark.

The source is read once into a *store* of encoded *blocks* (blocks.py; disk.py or spark.py). A
*pass* maps a function over the blocks and merges the results. The first surveys the columns
(survey.py). Then nodes that are too large for memory are split a level at a time (growing.py):
one pass counts classes per bin, and another looks inside the few bins that may hold a better cut
(bin_counts.py, range_counts.py, cuts.py). The rows of smaller nodes are brought together, and the
in-memory grower finishes them (subtrees.py).
"""
