"""Lists that an episode fills, and training that starts only after a warm-up."""

# Checked 3 of 3.
import gym
import torch
from torch import nn

world = gym.make("world")
policy = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))
optimizer = torch.optim.SGD(policy.parameters(), lr=0.1)

scores = []
for _ in range(500):
    for _ in range(10_000):
        scores.append(policy(torch.randn(4)))
        if world.step()[2]:
            break
    torch.cat(scores).sum().backward()
    optimizer.step()
    del scores[:]

for loss in [policy(x).sum() for x in world.samples()]:
    loss.backward()

kept = None
for step in range(500_000):
    if step > 10_000 and step % 10 == 0:
        kept = policy(torch.randn(4)) if kept is None else kept
        kept.sum().backward()  # GW006
