"""Comparing evaluators on tiny scenes: where two of them disagree, and what a black box does.

Others import the verbs (`diverge`, `fingerprint`), `evaluators`, the result in `divergence`, and for
tests `scene`, `probes` and `strategies`. The other modules are steps of the two verbs.
"""
