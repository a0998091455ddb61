"""What scripts use of the processes that torchrun starts."""
