"""Catches the in-place error twice for a saved output and a saved input, and prints its type and text."""

import torch

x = torch.ones(3, requires_grad=True)
saved_output, saved_input = x.exp(), x * 1
for y, written in ((saved_output, saved_output), (saved_input.sin(), saved_input)):
    written += 1
    for _ in range(2):
        try:
            y.sum().backward(retain_graph=True)
        except RuntimeError as error:
            print(type(error), error)
