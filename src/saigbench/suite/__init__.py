"""Frozen suites: trained nets, their Problems, and the scores of the reference methods."""

SUITES = {"v1": "df1f7c1a537f3063"}
"""The hash of each suite in this folder. A suite never changes: a correction gets a new name."""
DEFAULT = "v1"
