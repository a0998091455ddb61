"""Two ranks under the trainer libraries. One process plays them all, since the imports take long."""

import os

import accelerate
import lightning
import torch
import torch.distributed as dist
import transformers
from accelerate.local_sgd import LocalSGD
from lightning.fabric.plugins.environments import TorchElasticEnvironment
from stage import DDP, RANK, WORLD_SIZE, batch, fit, normed, plain, play, sgd
from torch.distributed.fsdp import fully_shard
from torch.utils.data import DataLoader

os.environ.update(LOCAL_RANK=str(RANK), LOCAL_WORLD_SIZE=str(WORLD_SIZE), ACCELERATE_USE_CPU="1")


def rows(count=22):
    return torch.randn(count, 4, generator=torch.Generator().manual_seed(0))


def under_accelerate():
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=2)
    model = normed()
    model, optimizer, loader = accelerator.prepare(model, sgd(model), DataLoader(rows(), batch_size=2))
    assert isinstance(model, DDP)
    for x in loader:
        with accelerator.accumulate(model):
            output = model(x)
            accelerator.backward(output.square().mean())
            accelerator.gather_for_metrics(output.detach())
            optimizer.step()
            optimizer.zero_grad()
    with accelerator.main_process_first():
        accelerator.unwrap_model(model)(batch())


def under_accelerate_with_local_sgd():
    accelerator = accelerate.Accelerator(cpu=True)
    model = plain()
    model, optimizer = accelerator.prepare(model, sgd(model))
    with LocalSGD(accelerator, model, local_sgd_steps=4) as averaging:
        for _ in range(9):
            fit(model, optimizer, 1)
            averaging.step()


class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = normed()

    def training_step(self, x):
        return self.validation_step(x)

    def validation_step(self, x):
        loss = self.network(x).square().mean()
        self.log("loss", loss, sync_dist=True)
        return loss

    def configure_optimizers(self):
        return sgd(self)


class Adversaries(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.generator, self.critic, self.automatic_optimization = plain(), plain(), False

    def training_step(self, x):
        for optimizer, sign in zip(self.optimizers(), (1, -1)):
            with self.toggled_optimizer(optimizer):
                self.manual_backward(sign * self.critic(self.generator(x)).mean())
                optimizer.step()
                optimizer.zero_grad()

    def configure_optimizers(self):
        return sgd(self.generator), sgd(self.critic)


def under_lightning():
    for task, strategy, more in ((Task(), "ddp", 2), (Adversaries(), "ddp_find_unused_parameters_true", 1)):
        trainer = lightning.Trainer(
            accelerator="cpu",
            devices=WORLD_SIZE,
            strategy=strategy,
            plugins=[TorchElasticEnvironment()],
            max_epochs=2,
            accumulate_grad_batches=more,
            enable_progress_bar=False,
            logger=False,
        )
        trainer.fit(task, *[DataLoader(rows(20), batch_size=2)] * more)


class Plain(transformers.Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, **_options):
        output = model(inputs["input"])
        return (output.square().mean(), {"output": output}) if return_outputs else output.square().mean()


class Bypassing(transformers.Trainer):
    def compute_loss(self, _model, inputs, **_options):
        return self.model(inputs["input"]).square().mean()


def train_with(kind):
    options = {"use_cpu": True, "ddp_backend": "gloo", "report_to": [], "disable_tqdm": True, "save_steps": 2}
    steps = {"max_steps": 4, "per_device_train_batch_size": 2, "gradient_accumulation_steps": 2, "logging_steps": 1}
    data = [{"input": row} for row in rows()]
    trainer = kind(normed(), transformers.TrainingArguments("out", **options, **steps), train_dataset=data)
    trainer.train()
    trainer.evaluate(data)


def compiled_and_sharded():
    for model in (torch.compile(DDP(normed()), backend="eager"), DDP(torch.compile(normed(), backend="eager"))):
        fit(model, sgd(model))
    sharded = fully_shard(plain(), mesh=dist.init_device_mesh("cpu", (WORLD_SIZE,)))
    fit(sharded, sgd(sharded))
    sharded.state_dict()["0.weight"].full_tensor()


def healthy_and_then_bypassing():
    compiled_and_sharded()
    under_accelerate()
    under_accelerate_with_local_sgd()
    under_lightning()
    train_with(Plain)
    dist.barrier()
    train_with(Bypassing)


play(globals())
