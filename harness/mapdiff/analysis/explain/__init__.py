"""The causes of the gap between two protocols.

Other packages may import `explain.explain`, `mixtures.shares_of` and `flips.flips_between`.
"""
