"""Arrays in, scores out: attributions against the ground truth, controls and protocols."""
