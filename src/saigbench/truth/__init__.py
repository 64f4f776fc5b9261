"""The ground truth: what the model's output does when parts are removed."""
