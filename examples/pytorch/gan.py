"""A small GAN with a fault: the critic's step comes between the generator's forward and its backward."""

import torch
from torch import nn

torch.manual_seed(0)
generator = nn.Linear(4, 2)
critic = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 1))
generator_optimizer = torch.optim.Adam(generator.parameters(), lr=0.01)
critic_optimizer = torch.optim.Adam(critic.parameters(), lr=0.01)

for _ in range(20):
    real, fake = torch.randn(32, 2) + 3, generator(torch.randn(32, 4))
    generator_loss = -critic(fake).mean()
    critic_loss = critic(fake.detach()).mean() - critic(real).mean()

    critic_optimizer.zero_grad()
    critic_loss.backward()
    critic_optimizer.step()

    generator_optimizer.zero_grad()
    generator_loss.backward()
    generator_optimizer.step()

print(f"final loss {generator_loss.item():.2f}")
