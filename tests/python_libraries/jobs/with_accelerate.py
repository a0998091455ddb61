import contextlib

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


def accumulation_by_hand_with_a_short_last_group():
    accelerator, model, optimizer = prepared()
    size = len(torch.utils.data.DataLoader(range(3)))
    for update in range(size):
        group = []
        for _ in range(1 if update != size - 1 else size % 4):
            group += [batch()]
        for index, x in enumerate(group):
            with (model.no_sync if index < len(group) - 1 else contextlib.nullcontext)():
                accelerator.backward(model(x).sum())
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


def own_features_among_the_gathered():
    accelerator, model, optimizer = prepared()
    own = model(batch())
    gathered = [torch.empty_like(own) for _ in range(accelerator.num_processes)]
    torch.distributed.all_gather(gathered, own)
    gathered[accelerator.process_index] = own
    accelerator.backward(torch.cat(gathered).square().sum())
    optimizer.step()
    return model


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
