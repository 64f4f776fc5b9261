"""A `Record` in, data out: intervals, tests, standings and the audit."""
