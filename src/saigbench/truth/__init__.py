"""Truth: what the model's output does when components are removed."""
