"""Learning starts once the memory is full, and then acts on features from before the last step."""

# Checked 1 of 1.
import torch
from torch import nn

encoder = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
optimizer = torch.optim.SGD(encoder.parameters(), lr=0.1)
memory = []
features = encoder(torch.randn(4))
steps = 0
while steps < 1_000_000:
    value = features.sum()
    memory.append(value.item())
    features = encoder(torch.randn(4))
    if len(memory) > 5000 and steps >= 10_000:
        value.backward()
        optimizer.step()  # GW002
    steps += 1
