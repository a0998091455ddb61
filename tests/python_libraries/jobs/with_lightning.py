import lightning
import pytorch_lightning
import torch
import torchmetrics
from common import batch, network, on_rank_zero
from lightning.pytorch.strategies import DDPStrategy


class Automatic(lightning.LightningModule):
    def __init__(self, forwards=1):
        super().__init__()
        self.save_hyperparameters()
        self.net = network()

    def training_step(self, x, index):
        loss = sum(self.net(x).sum() for _ in range(self.hparams.forwards))
        self.log("loss", loss, sync_dist=True)
        return loss

    def configure_optimizers(self):
        return {"optimizer": torch.optim.SGD(self.parameters(), 0.1)}


class Manual(lightning.LightningModule):
    def __init__(self, step):
        super().__init__()
        self.automatic_optimization = False
        self.generator, self.critic = torch.nn.Linear(4, 4), network()
        self.step = step

    def training_step(self, x):
        self.step(self, x, *self.optimizers())

    def configure_optimizers(self):
        return [torch.optim.SGD(part.parameters(), 0.1) for part in (self.generator, self.critic)], []


def trainer(package=lightning, strategy="ddp"):
    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    return package.Trainer(accelerator="cpu", devices=2, strategy=strategy, max_epochs=1, **quiet)


def loader(size=6):
    return torch.utils.data.DataLoader(torch.randn(2 * size, 4), batch_size=3)


def fitted(model):
    trainer(strategy=DDPStrategy(find_unused_parameters=True)).fit(model, loader())
    return model


def two_calls_in_one_step():
    return fitted(Automatic(forwards=2))


def alternating_optimizers():
    def step(self, x, *optimizers):
        for optimizer in optimizers:
            self.toggle_optimizer(optimizer)
            self.manual_backward((self.critic(self.generator(x)) - self.critic(x)).square().sum())
            optimizer.step()
            optimizer.zero_grad()
            self.untoggle_optimizer(optimizer)

    return fitted(Manual(step))


def critic_steps_first_gw002():
    def step(self, x, _, critic_optimizer):
        score = self.critic(self.generator(x)).sum()
        self.manual_backward(self.critic(x).sum())
        critic_optimizer.step()
        self.manual_backward(score)

    return fitted(Manual(step))


def plain_backward_gw005():
    def step(self, x, _, critic_optimizer):
        self.critic(x).sum().backward()
        critic_optimizer.step()

    return fitted(Manual(step))


def checkpoint_alone_gw007():
    runner = trainer()
    runner.fit(Automatic(), loader())
    on_rank_zero(lambda: runner.save_checkpoint("last.ckpt"))


def logging_alone(**options):
    class Logging(pytorch_lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = network()

        def training_step(self, x):
            loss = self.net(x).sum()
            on_rank_zero(lambda: self.log("loss", loss, prog_bar=True, **options) or self.trainer.callback_metrics)
            return loss

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    trainer(pytorch_lightning).fit(Logging(), loader())


def synchronized_log_alone_gw007():
    logging_alone(sync_dist=True)


def log_for_rank_zero_alone():
    logging_alone(sync_dist=True, rank_zero_only=True)


def metric_computed_alone_gw007():
    fitted(Automatic())
    metric = torchmetrics.MeanSquaredError()
    metric.update(batch(), batch())
    on_rank_zero(metric.compute)


def metric_called_alone():
    fitted(Automatic())
    metric = torchmetrics.MeanSquaredError()
    on_rank_zero(lambda: metric(batch(), batch()))


def fabric_with(strategy="ddp"):
    fabric = lightning.Fabric(accelerator="cpu", devices=2, strategy=strategy)
    fabric.launch()
    model = network()
    return fabric, *fabric.setup(model, torch.optim.SGD(model.parameters(), 0.1))


def fabric_accumulation():
    fabric, model, optimizer = fabric_with()
    for step in range(2):
        with fabric.no_backward_sync(model, enabled=step == 0):
            fabric.backward(model(batch()).sum())
    optimizer.step()
    return model


def fabric_two_forwards_gw001():
    fabric, model, _ = fabric_with()
    fabric.backward((model(batch()) + model(batch())).sum())
