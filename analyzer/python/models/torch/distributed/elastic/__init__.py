"""What scripts use of torchrun."""
