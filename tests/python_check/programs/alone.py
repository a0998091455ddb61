"""No script reaches these."""

# Checked 2 of 2.
import torch
from torch import nn


class Faulty(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer = nn.Linear(width, width)

    def forward(self, x):
        out = torch.relu(self.layer(x))
        out += x  # GW003
        return out


class Correct(Faulty):
    def forward(self, x):
        out = self.layer(x)
        out += x
        return torch.relu_(out)


class DependsOnItsSettings(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.layer = nn.Linear(4, 4)
        self.config = config

    def forward(self, x):
        out = self.layer(x)
        if self.config.activates:
            out = torch.relu(out)
        if self.config.is_residual:
            out += x
        return out


class Trainer:
    def __init__(self, loader):
        self.loader = loader
        self.maker, self.critic = nn.Linear(4, 4), nn.Linear(4, 1)
        self.optimizer = torch.optim.SGD(self.critic.parameters(), lr=0.1)

    def step(self, x):
        score = self.critic(self.maker(x)).sum()
        score.backward(retain_graph=True)
        self.optimizer.step()  # GW002
        (-score).backward()

    def train(self):
        for x in self.loader:
            self.step(x)
