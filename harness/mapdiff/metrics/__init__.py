"""From a MatchTable to numbers.

Other packages use `metric` (Metric and Measurement), `catalogue` (a protocol's metrics, by name),
`curves`, `resample` and `backends`. Each remaining module is one kind of metric.
"""
