"""From the examples' rows to integer weights, for each storage kind.

Weights derive from collection-wide counts, once, so no layout of the index can change a score.
A group's norm is what the positive examples' side of the query scores on their mean image or, if
that is greater, the negatives' side on theirs. The query's score against itself can be 0.
"""
