"""Statistics as small functions on arrays of scores, shaped (seeds, inputs), NaN where absent."""
