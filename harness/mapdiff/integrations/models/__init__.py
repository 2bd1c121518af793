"""Running a model over a data set's images.

Others import `predict` (the verbs), and the steps that `mapdiff.models` publishes: `decode`, `nms`
and `placement`.
"""
