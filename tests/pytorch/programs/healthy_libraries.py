"""Correct jobs under the libraries that most people train with. None may be warned of or compute anything else."""

import logging
import sys
import warnings

import torch
import torch.distributed as dist
from toolbox import batch, fit, mlp, print_digests
from torch import nn
from torch.utils.checkpoint import checkpoint


def trainer_with_lora():
    import peft
    import transformers

    tokens = torch.randint(32, (12, 8))
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=32, use_cache=False, **sizes))
    model = peft.get_peft_model(model, peft.LoraConfig(r=2, target_modules=["q_proj", "v_proj"], lora_dropout=0.1))
    arguments = transformers.TrainingArguments(
        "trainer",
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
        gradient_checkpointing=True,
        max_steps=4,
        use_cpu=True,
        report_to=[],
        save_strategy="no",
        disable_tqdm=True,
    )
    trainer = transformers.Trainer(
        model, arguments, train_dataset=[{"input_ids": row, "labels": row} for row in tokens]
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    return model.parameters()


def lightning_with_mixed_precision():
    import lightning

    class Task(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = mlp()

        def training_step(self, rows):
            return self.model(rows).float().square().mean()

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    trainer, task = lightning.Trainer(max_epochs=2, precision="bf16-mixed", gradient_clip_val=1, **quiet), Task()
    trainer.fit(task, torch.utils.data.DataLoader(torch.randn(24, 4), 8))
    return task.state_dict().values()


def compiled():
    model = mlp()
    block = torch.compile(model, backend="aot_eager", fullgraph=True)
    yield from fit(model, lambda: block(batch()))
    region = torch.compile(lambda x: checkpoint(torch.sin, model(x), use_reentrant=False), backend="aot_eager")
    yield from fit(model, lambda: region(batch()))
    autograd = torch._dynamo.compiled_autograd
    with (getattr(autograd, "_enable", None) or autograd.enable)(torch.compile(backend="eager")):
        yield from fit(nn.Sequential(nn.Linear(4, 4), nn.Tanh()), steps=2)


def fsdp2_with_two_forwards():
    from torch.distributed.fsdp import fully_shard

    mesh = dist.device_mesh.init_device_mesh("cpu", (dist.get_world_size(),))
    for checkpoints in (False, True):
        model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 2))
        for part in (model[0], model[2], model):
            fully_shard(part, mesh=mesh)
        if checkpoints:
            model[2].forward = lambda x, forward=model[2].forward: checkpoint(forward, x, use_reentrant=False)
        for tensor in fit(model, lambda model=model: model(batch()) - model(batch()), steps=4):
            yield tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor


warnings.simplefilter("ignore", UserWarning)
logging.disable(logging.WARNING)
if "fsdp2_with_two_forwards" in sys.argv:
    dist.init_process_group("gloo")
print_digests([trainer_with_lora, lightning_with_mixed_precision, compiled, fsdp2_with_two_forwards])
