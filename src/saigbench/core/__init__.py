"""Protocols, records, seeds and errors: all that the other packages share."""
