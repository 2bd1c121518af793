"""From a Dataset and a Protocol to a MatchTable.

Other packages read the table (`table`, `outcomes`, `status`) and may ask which boxes overlap
(`overlaps`, `overlap`, `pairs`) or what a convention has to act on (`facts`). Lanes, claims and the
matcher are this package's own, and `mapdiff.evaluation` runs its stages.
"""
