"""Optimizers with a small state."""

from ..torch.optim import Adam

AdamW = Adam8bit = AdamW8bit = Lion8bit = SGD8bit = PagedAdamW = PagedAdamW8bit = PagedLion8bit = Adam
