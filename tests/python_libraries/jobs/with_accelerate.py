import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from common import batch, network, on_rank_zero


def prepared(**options):
    accelerator = Accelerator(**options)
    model = network()
    return accelerator, *accelerator.prepare(model, torch.optim.SGD(model.parameters(), 0.1))


def one_forward():
    accelerator, model, optimizer = prepared()
    accelerator.backward(model(batch()).sum())
    accelerator.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    return model


def two_forwards_gw001():
    accelerator, model, _ = prepared()
    accelerator.backward((model(batch()) + model(batch())).sum())


def two_forwards_without_broadcast():
    accelerator, model, _ = prepared(kwargs_handlers=[DistributedDataParallelKwargs(broadcast_buffers=False)])
    accelerator.backward((model(batch()) + model(batch())).sum())


def model_for_evaluation_is_not_wrapped():
    accelerator = Accelerator()
    model = accelerator.prepare_model(network(), evaluation_mode=True)
    x = batch().requires_grad_()
    accelerator.backward((model(x) + model(x)).sum())


def unwrapped_forward_gw005():
    accelerator, model, optimizer = prepared()
    accelerator.backward(accelerator.unwrap_model(model)(batch()).sum())
    optimizer.step()
    return model


def accumulation():
    accelerator, model, optimizer = prepared(gradient_accumulation_steps=2)
    for _ in range(4):
        with accelerator.accumulate(model):
            accelerator.backward(model(batch()).sum())
            optimizer.step()
            optimizer.zero_grad()
    return model


def step_after_no_sync_gw005():
    accelerator, model, optimizer = prepared()
    with accelerator.no_sync(model):
        accelerator.backward(model(batch()).sum())
    optimizer.step()
    return model


def step_before_backward_gw002():
    accelerator, model, optimizer = prepared()
    loss = model(batch()).sum()
    accelerator.backward(loss, retain_graph=True)
    optimizer.step()
    accelerator.backward(loss)


def gather_alone_gw007():
    accelerator = Accelerator()
    on_rank_zero(lambda: accelerator.gather(batch()))


def wait_alone_gw007():
    on_rank_zero(Accelerator().wait_for_everyone)


def save_alone():
    accelerator, model, _ = prepared()
    with accelerator.main_process_first():
        data = batch()
    accelerator.backward(model(data).sum())
    on_rank_zero(lambda: accelerator.save_state("state"))
    on_rank_zero(lambda: accelerator.unwrap_model(model)(batch()))
