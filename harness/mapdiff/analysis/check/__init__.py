"""Guarding metrics against a stored baseline and fixed limits. The verb is `check.check`."""
