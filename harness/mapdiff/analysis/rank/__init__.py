"""Several models on the same ground truth: their order, how firm it is, and a paper's table.

`rank.rank` and `datasets.rank_datasets` are the verbs, and `leaderboard` holds what they return.
Others may also use `changes`, `runs` and `same_labels`.
"""
