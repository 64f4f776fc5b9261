"""The libraries that people cite, on the same segments, baselines and rows as our own engine."""
