"""Frozen suites: trained nets, their Problems, and the scores of the reference methods."""

SUITES = {"v1": "df1f7c1a537f3063", "v2": "66945489a12977f8"}
"""The hash of each suite in this folder. A suite never changes: a correction gets a new name."""
DEFAULT = "v2"
