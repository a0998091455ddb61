"""Correct programs that use PyTorch in unusual ways. None may be warned of or compute anything else."""

import contextlib
import copy
import gc
import io
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.fx
import torch.nn.functional as F
from toolbox import IS_CURRENT, batch, fit, mlp, print_digests, sgd
from torch import nn
from torch.autograd import forward_ad
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils.checkpoint import checkpoint

PROGRAMS = []
program = PROGRAMS.append


@program
def every_optimizer():
    kinds = [(torch.optim.AdamW, {}), (torch.optim.Adam, {"foreach": True}), (torch.optim.RMSprop, {})]
    kinds += [(torch.optim.Adam, {"fused": True}), (torch.optim.SGD, {"fused": True})] * IS_CURRENT
    for kind, options in kinds:
        model = mlp()
        yield from fit(model, optimizer=kind(model.parameters(), lr=0.01, **options))


@program
def closures_and_schedulers():
    model, x = mlp(), batch()
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=3, line_search_fn="strong_wolfe")
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)

    def closure():
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        return loss

    for _ in range(2):
        yield optimizer.step(closure)
        scheduler.step()


@program
def steps_through_data():
    class Descent(torch.optim.Optimizer):
        def step(self):
            for index, weight in enumerate(self.param_groups[0]["params"]):
                if index % 2:
                    weight.data.sub_(0.1 * weight.grad)
                else:
                    weight.data = weight.data - 0.1 * weight.grad

    model = mlp()
    return fit(model, optimizer=Descent(model.parameters(), {}))


@program
def optimizer_that_skips_steps():
    class EveryOther(torch.optim.SGD):
        calls = 0

        def step(self):
            self.calls += 1
            if self.calls % 2 == 0:
                super().step()

    model = mlp()
    optimizer = EveryOther(model.parameters(), lr=0.1)
    for _ in range(2):
        for loss in [model(batch()).square().mean() for _ in range(2)]:
            loss.backward()
            optimizer.step()
    return model.parameters()


@program
def weights_swapped_and_restored():
    model = mlp()

    def loss():
        output, kept = model(batch()), model[3].weight.data.clone()
        model[3].weight.data.zero_()
        model[3].weight.data.copy_(kept)
        return output

    return fit(model, loss)


@program
def silent_write_beside_a_saved_view():
    model, memory = mlp(), torch.ones(2, 4)

    def loss():
        output = model(batch()) * memory[0]
        memory.data[1] += 1
        return output

    return fit(model, loss)


@program
def accumulation_clipping_and_averaging():
    model = mlp()
    optimizer, average = sgd(model, momentum=0.9), torch.optim.swa_utils.AveragedModel(model)
    for step in range(6):
        model(batch()).square().mean().backward()
        if step % 2:
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
            optimizer.zero_grad()
            average.update_parameters(model)
    return average.parameters()


@program
def gradient_penalty():
    model = mlp()

    def loss():
        x = batch().requires_grad_()
        (gradient,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
        return gradient + model(batch())

    return fit(model, loss)


@program
def evaluation_with_a_graph_that_is_kept():
    model, kept = mlp(), []

    def loss():
        kept.append(model.eval()(batch()))
        with torch.inference_mode():
            model(batch())
            mlp()(batch())
        return model.train()(batch())

    return fit(model, loss)


@program
def checkpoints():
    for reentrant in (True, False):
        model, calls = mlp(), []
        model.register_forward_pre_hook(lambda *_, calls=calls: calls.append(1))

        def twice(model=model, reentrant=reentrant):
            return sum(checkpoint(model, batch().requires_grad_(), use_reentrant=reentrant) for _ in range(2))

        yield from fit(model, twice)
        yield torch.tensor(len(calls))


@program
def saved_tensor_hooks_that_copy():
    model = mlp()

    def loss():
        with torch.autograd.graph.saved_tensors_hooks(lambda saved: saved.detach().clone(), lambda saved: saved):
            return model.eval()(batch()) + model.train()(batch())

    return fit(model, loss)


class Reversible(torch.autograd.Function):
    """Frees its saved input's memory, as reversible networks do."""

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return 2 * x

    @staticmethod
    def backward(ctx, gradient):
        return 2 * gradient


@program
def saved_storage_that_is_freed():
    model = mlp()

    def loss():
        hidden = model(batch())
        output = Reversible.apply(hidden)
        hidden.data.zero_()
        (hidden.untyped_storage() if IS_CURRENT else hidden.storage()).resize_(0)
        return output

    return fit(model, loss)


@program
def parameters_that_are_offloaded_until_backward():
    model = nn.Conv1d(8, 2, 3)

    def loss():
        output, kept = model(batch().requires_grad_()), model.weight.data.clone()
        model.weight.data = torch.zeros_like(kept)
        output.register_hook(lambda _: setattr(model.weight, "data", kept))
        return output

    return fit(model, loss)


@program
def recurrent_and_attention_layers():
    model = nn.ModuleList([nn.LSTM(4, 4), nn.TransformerEncoderLayer(4, 2, 8), nn.utils.spectral_norm(nn.Linear(4, 4))])
    return fit(model, lambda: model[2](model[1](model[0](torch.randn(3, 2, 4))[0])) + model[2](batch()).sum())


@program
def sparse_lazy_complex_and_meta_tensors():
    model = nn.Sequential(nn.Embedding(9, 4, sparse=True, max_norm=1), nn.LazyBatchNorm1d(), nn.LazyLinear(2))
    optimizer = sgd(model)
    mlp().to("meta").load_state_dict({}, strict=False)
    adjacency = torch.eye(8).to_sparse()
    return fit(model, lambda: torch.fft.fft(adjacency @ model(torch.randint(9, (8,)))).conj().mul_(2).abs(), optimizer)


@program
def mixed_precision():
    model = mlp()
    optimizer = torch.optim.Adam(model.parameters(), **({"fused": True} if IS_CURRENT else {}))
    scaler = torch.amp.GradScaler("cpu") if IS_CURRENT else torch.cuda.amp.GradScaler(enabled=False)
    for scale in (1, float("inf") if IS_CURRENT else 1, 1):
        optimizer.zero_grad()
        with torch.autocast("cpu"):
            loss = model(batch()).float().square().mean()
        scaler.scale(scale * loss).backward()
        scaler.step(optimizer)
        scaler.update()
    return model.parameters()


@program
def scripted_traced_and_transformed_models():
    for convert in (torch.jit.script, torch.fx.symbolic_trace, lambda model: torch.jit.trace(model.eval(), batch())):
        yield from fit(convert(mlp()))
    if IS_CURRENT:
        model = mlp().eval()
        call = torch.func.grad(lambda state, x: torch.func.functional_call(model, state, x[None]).sum())
        yield from torch.vmap(call, (None, 0))(dict(model.named_parameters()), batch()).values()


@program
def forward_mode_derivatives():
    model = nn.Linear(4, 4)
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(model(forward_ad.make_dual(batch(), batch()))).tangent
    tangent.sum().backward()
    return [model.weight.grad]


@program
def criterion_that_cannot_be_hashed():
    class Criterion(nn.Identity):
        __hash__ = None

    model, criterion = mlp(), Criterion()
    return fit(model, lambda: criterion(model(batch())))


@program
def copies_and_pickles():
    model, file = mlp(), io.BytesIO()
    torch.save(model.state_dict(), file)
    model, optimizer = pickle.loads(pickle.dumps(copy.deepcopy((model, sgd(model)))))
    yield from fit(model, optimizer=optimizer)
    model.double().float().load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    yield from fit(model, optimizer=optimizer)


@program
def tensor_subclasses_and_other_modes():
    class Tagged(torch.Tensor):
        pass

    model = mlp()
    yield from fit(model, lambda: model(batch().as_subclass(Tagged)))
    if IS_CURRENT:
        torch.set_default_device("cpu")
        with torch.device("cpu"):
            yield from fit(model)
        torch.set_default_device(None)


@program
def forwards_on_other_threads():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
    optimizer = torch.optim.Adam(model.parameters(), **({"fused": True} if IS_CURRENT else {}))

    def loss():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(model, batch()).result()

    return fit(model, loss, optimizer)


@program
def many_saves_and_writes_on_threads_at_once():
    """The threads compete for the write log's lock, and together save more than its pools hold."""
    weight = torch.randn(4, requires_grad=True)

    def forward(scale):
        return torch.stack([(weight * torch.full((4,), scale).add_(index)).tanh_() for index in range(2200)]).sum()

    with ThreadPoolExecutor(4) as pool:
        losses = list(pool.map(forward, (0.1, 0.2, 0.3, 0.4)))
    return [torch.autograd.grad(loss, weight)[0] for loss in losses]


@program
def second_derivative_made_on_another_thread():
    """As on a GPU. The state dict makes the weights look as if a graph held them."""
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
    optimizer = torch.optim.Adam(model.parameters(), **({"fused": True} if IS_CURRENT else {}))
    state = model.state_dict()

    def loss():
        x = batch().requires_grad_()
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(torch.autograd.grad, model(x).sum(), x, create_graph=True).result()[0]

    return [*fit(model, loss, optimizer), *state.values()]


@program
def noise_that_is_saved_before_it_is_drawn():
    model = nn.Sequential(nn.Linear(4, 4), nn.RReLU(), nn.Linear(4, 4), nn.RReLU(inplace=True))
    return fit(model)


@program
def custom_function_that_knows_its_tensors():
    """As in Megatron, whose backward adds to an attribute of the saved weight. `scale` is no input at all."""
    model, scale = nn.Linear(4, 4), nn.Parameter(torch.ones(1))
    model.weight.main_grad = torch.zeros(4, 4)

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, weight):
            ctx.save_for_backward(x, weight, scale)
            return x @ weight

        @staticmethod
        def backward(ctx, gradient):
            x, weight, saved_scale = ctx.saved_tensors
            weight.main_grad += saved_scale * x.t() @ gradient
            return gradient @ weight.t(), None

    def tagged(x):
        return (x * x.tag).sin()

    def loss():
        output = Product.apply(model(batch()), model.weight)
        output.tag = 2
        return checkpoint(tagged, output, use_reentrant=False)

    return [*fit(model, loss), model.weight.main_grad]


@program
def rows_that_a_checkpoint_does_not_read():
    model, rows = nn.Embedding(8, 4), torch.arange(4)

    def loss():
        output = checkpoint(lambda x: (x * model(rows)).sin(), batch()[:4].requires_grad_(), use_reentrant=False)
        model.weight.data[6] += 1
        return output

    return fit(model, loss, steps=5)


@program
def metrics_through_numpy():
    model, seen = mlp(), []

    def loss():
        output = model(batch()).sigmoid()
        seen.append(output.detach().numpy().mean())
        return output

    return fit(model, loss)


@program
def loader_workers():
    def normalise(rows):
        return F.batch_norm(torch.stack(rows), torch.zeros(4), torch.ones(4), nn.Parameter(torch.ones(4))).detach()

    model = mlp()
    yield from fit(model)
    batches = iter(torch.utils.data.DataLoader(torch.randn(24, 4), 8, num_workers=1, collate_fn=normalise))
    yield from fit(model, lambda: model(next(batches)))


@program
def memory_is_freed_without_the_collector():
    gc.collect()
    gc.disable()
    model, storages = mlp(), []
    model[2].register_forward_hook(lambda _, __, output: storages.append(StorageWeakRef(output.storage())))
    optimizer = sgd(model)
    model.eval()(batch())  # never differentiated
    loss = model.train()(batch()).sum()
    loss.backward()
    optimizer.step()
    with contextlib.suppress(RuntimeError):  # as when a job recovers from running out of memory
        model(batch()).mm(torch.ones(1, 1))
    with contextlib.suppress(RuntimeError):
        torch.autograd.grad(model(batch()).sum(), batch().requires_grad_())
    assert all(storage.expired() for storage in storages)
    owners = [weakref.ref(model), weakref.ref(model[0].weight), weakref.ref(model[1].running_mean)]
    del model, optimizer, loss
    gc.enable()
    gc.collect()
    assert [owner() for owner in owners] == [None] * 3
    return []


print_digests(PROGRAMS)
