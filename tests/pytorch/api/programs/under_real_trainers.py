"""An eval-mode forward whose statistics a train-mode one spoils, under Lightning and under the transformers Trainer."""

import os

import lightning
import torch
import transformers

del os.environ["RANK"], os.environ["WORLD_SIZE"]


def make():
    return torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4))


class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = make()

    def training_step(self, batch):
        teacher = self.network.eval()(batch)  # lightning forward
        student = self.network.train()(batch)  # lightning write
        return (teacher * student).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


class Distiller(transformers.Trainer):
    def compute_loss(self, model, inputs, **_options):
        teacher = model.eval()(inputs["input"])  # transformers forward
        student = model.train()(inputs["input"])  # transformers write
        return (teacher * student).sum()


data = torch.randn(8, 4)
trainer = lightning.Trainer(max_steps=1, accelerator="cpu", barebones=True)
trainer.fit(Task(), torch.utils.data.DataLoader(data, batch_size=8))  # lightning backward

options = transformers.TrainingArguments("out", max_steps=1, use_cpu=True, report_to=[], save_strategy="no")
Distiller(make(), options, train_dataset=[{"input": row} for row in data]).train()  # transformers backward
