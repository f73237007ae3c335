"""Running a reference and a candidate model, and locating the layer where their outputs diverge.

`comparator` is the entry point: it binds `inputs/`, compares the outputs of the unmodified models,
and then calls `localization/`. Every module here imports numpy.

A sample has one array for each input of a model, and is the input of one run.
"""
