"""A short method of one's own, which `make demo` scores on the suite."""

import torch


def mine(model, inputs, targets, embeddings):  # On text, `inputs` are then word embeddings.
    """The input times the gradient halfway to it. NumPy arrays in, one shaped like `inputs` out."""
    x = torch.tensor(inputs / 2, requires_grad=True)
    model(x)[range(len(x)), targets].sum().backward()
    return inputs * x.grad.numpy()
