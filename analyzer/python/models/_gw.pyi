"""The intrinsics: what a model of a library can ask of the evaluator.

The file `models/torch/optim.py` stands for `import torch.optim`. The evaluator runs it like the user's code, on all
paths at once, but reports no line of it: whatever happens in a model happens at the user's call. For example:

    class SGD:
        def __init__(self, params: Any, **options: Any) -> None:
            self.params = list(params)

        def step(self) -> None:
            _gw.step(self.params)

Models import each other relatively, as in `from .. import _gw`. A name that a model lacks is unseen code, unless the
module has a `__getattr__`. Annotations are not evaluated.
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal

# Values that the analysis cannot know

def unknown() -> Any:
    """Data, such as a batch or a number. Calling it, or a method of it, does nothing to training."""

def shard(batches: Any, is_sharded: Any, is_parallel: Any) -> None:
    """The tensors in this unknown differ between the ranks, if it is sharded on all paths where the job is parallel."""

def received() -> Any:
    """Data that may come from rank 0. If only the others read it, rank 0 has its own copy, and GW007 is in doubt."""

def unknown_for_each_rank() -> Any:
    """Data that differs between the ranks."""

def unseen(name: str) -> Any:
    """The thing of this name in code that the analysis does not see. What is passed to it is in doubt afterwards."""

def unseen_object(name: str) -> Any:
    """Something that unseen code made, and which may be a model."""

def unknown_from(how: str, first: Any, second: Any = None) -> Any:
    """The unknown that is the same whenever these are."""

def is_known(value: Any) -> bool:
    """False for what the functions above return, and for whatever is computed from that."""

def is_unseen(value: Any) -> bool: ...
def is_unseen_model(value: Any) -> bool:
    """Whether unseen code made it, and it has been asked for its parameters."""

def unknown_list(element: Any) -> list[Any]:
    """A list of unknown length, in which every element is `element`."""

def note(message: str) -> None:
    """Says, at the user's call, what is not checked, and what would settle it."""

# The job and its surroundings

def rank() -> int: ...
def world_size() -> int:
    """Unknown, and at least 2."""

def torch_version() -> tuple[int, int]:
    """The newest version that the program is checked for."""

def oldest_torch_version() -> tuple[int, int]: ...
def script_path() -> str: ...
def arguments() -> list[str] | None:
    """The words after `--`, or None if the user gave no `--`."""

def option(name: str, default: Any, others: Iterable[Any]) -> Any:
    """`default` on some paths, and each of `others` on the rest. A finding that needs another value says `name`.

    It is just `default` when the user gave the arguments, or when following all values costs too much.
    """

def needed_option(name: str, default: Any, others: Iterable[Any]) -> Any:
    """The same for an option that makes the job parallel. It is the last kind to be left at its default."""

def current_folder() -> str: ...
def read_text(path: Any) -> Any:
    """The text of a file in the project. Unknown if the path is unknown, or if there is no such file."""

def list_folder(path: Any) -> list[str] | None:
    """The sorted names in a folder of the project, or None."""

def is_file(path: Any) -> bool:
    """False also where that is not known."""

def parse_yaml(text: Any) -> Any: ...
def parse_json(text: Any) -> Any: ...
def import_module(name: Any) -> Any: ...
def imported_modules() -> dict[str, Any]: ...
def exit() -> None:
    """Ends the current paths."""

# Python itself

def copy(value: Any, deep: bool) -> Any: ...
def fail(exception: str) -> Any:
    """Raises the built-in exception if nearby code waits for it, and else gives an unknown."""

def generator_context(generator: Any) -> Any:
    """A context manager: `with` runs its body at the generator's `yield`. It has no `__enter__`."""

def signature(function: Any) -> list[tuple[str, str, bool, Any]]:
    """(name, kind, has a default, default). The kinds are "positional", "keyword", "*" and "**"."""

def matches(pattern: Any, text: Any) -> Any:
    """A regular expression's first match as (start, end, groups), or None; unknown if an argument is."""

# Tensors. Wherever one is expected, a number or None is passed over, and a list, tuple or dict is searched for them.

def declare_tensor_classes(tensor: type, parameter: type) -> None:
    """A tensor's attribute is looked up in `tensor`, and then as "Tensor.NAME" in the op table."""

def op(name: str) -> Callable[..., Any] | None:
    """The op table's record of a name such as "torch.mul", "F.relu" or "Tensor.add_"."""

def tensor() -> Any:
    """A new leaf that needs no gradient."""

def tensor_of(data: Any, size: Any = ...) -> Any:
    """The same, made from `data`, or filled with it to `size`. If that is one known number, it is kept."""

def cast(tensor: Any) -> Any:
    """A copy, which in PyTorch may be the tensor itself."""

def content(tensor: Any) -> Any:
    """The number in a tensor of one element. It differs between the ranks if the tensor comes from their shards."""

def as_tensor(value: Any) -> Any:
    """A tensor as it is; an unknown as the tensor that it stands for, the same each time; else a new one."""

def parameter(data: Any, requires_grad: bool) -> Any: ...
def tensors_in(value: Any) -> list[Any]: ...
def compute(what: str, inputs: Any, reads: Any = (), checks: Any = (), reads_result: bool = False) -> Any:
    """A new tensor whose gradient flows to `inputs`. Backward uses the values of `reads`, and only checks the versions
    of `checks`."""

def attach(what: str, outputs: Any, inputs: Any, reads: Any) -> Any:
    """For a custom Function: `outputs`, in the same shape, now with one node as their history."""

def view(tensor: Any, detach: bool = False, bumps: bool = True) -> Any:
    """Shares memory and version. `.data` is view(t, detach=True, bumps=False)."""

def rebind(tensor: Any, data: Any) -> None:
    """`tensor.data = data`."""

def write(tensors: Any, cause: Literal["inplace", "running_stats"] = "inplace", bumps: bool = True) -> None:
    """Overwrites them, with no change to their history."""

def requires_grad(tensor: Any) -> bool: ...
def set_requires_grad(tensors: Any, on: bool) -> None: ...
def is_leaf(tensor: Any) -> bool: ...
def detach_in_place(tensor: Any) -> None: ...
def is_member(tensor: Any) -> bool:
    """Whether it is a module's parameter or buffer."""

def gradient(tensor: Any) -> Any: ...
def set_gradient(tensor: Any, gradient: Any) -> None: ...
def grad_enabled() -> bool: ...
def set_grad_enabled(on: bool) -> None: ...
def set_saving(on: bool) -> bool:
    """While it is off, what ops save is out of reach of any write. Returns the old setting."""

def backward(roots: Any, inputs: Any = None, retain: bool = False, create: bool = False) -> None: ...
def grad(roots: Any, inputs: Any, retain: bool = False, create: bool = False) -> Any:
    """One tensor that stands for each input's gradient. No leaf gets a `.grad`."""

def reentrant_checkpoint(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any: ...
def step(parameters: Any, bumps: bool = True) -> None:
    """Overwrites those that have a gradient."""

def zero_grad(parameters: Any, to_none: bool) -> None: ...

# Modules

class Module:
    """Assigning a parameter or a module to an attribute of an instance makes it a member, as in PyTorch."""

def register_buffer(module: Module, name: str, tensor: Any) -> None: ...
def members(module: Module, kind: Literal["parameter", "buffer", "child"]) -> list[tuple[str, Any]]:
    """The module's own. A child that unseen code made is among them once it has been called or asked for parameters."""

def members_under(module: Any, kind: Literal["parameter", "buffer", "child"]) -> list[Any]:
    """Those of the module and of all below it, each once. For "child", the module itself comes first."""

def forward(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Calls the function as a module's forward."""

def wrap(wrapper: Module, module: Any, broadcasts: bool, finds_unused: bool, static_graph: bool) -> None:
    """Makes `wrapper` a DDP wrapper, and sets its attribute `module`."""

def wrapper_forward(wrapper: Module, syncs: bool, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Broadcasts the buffers if that is due, and calls the wrapped module. `syncs` is false under no_sync."""

def leave_out() -> None:
    """No parameter counts as unused in the forward that is running, as when a summary stands for its code."""

def join(wrapper: Any) -> None:
    """From now on, a rank that stops early stands in for this wrapper's collectives."""

def agree(tensors: Any) -> Any:
    """They are no longer known to differ between the ranks. Returns them."""

def collective(what: str, averages: Any = (), gathers: Any = (), equalizes: Any = ()) -> None:
    """All ranks must get here. Calls pair if their `what` is equal. `averages` are summed over the ranks.

    `gathers` are sent to be combined elsewhere, and `equalizes` are afterwards the same on all ranks.
    """

# What builtins.py is made of. The "plain" ones ignore what a subclass overrides, and an absent value deletes.

is_printing: Any
print: Any
type_of: Any
is_instance: Any
is_callable: Any
make_class: Any
allocate: Any
instantiate: Any
make_super: Any
bind: Any
get_attribute: Any
has_attribute: Any
plain_attribute: Any
set_attribute: Any
store_attribute: Any
globals: Any
global_names: Any
locals: Any
run_text: Any
is_open: Any
is_fixed: Any
length: Any
plain_length: Any
plain_item: Any
set_plain_item: Any
holds: Any
plain_elements: Any
append: Any
extend: Any
reverse: Any
zip: Any
make_range: Any
make_slice: Any
get: Any
update: Any
keys: Any
values: Any
pairs: Any
to_str: Any
format: Any
lower: Any
upper: Any
find: Any
has_affix: Any
strip: Any
split: Any
replace: Any
to_float: Any
to_int: Any
code_of: Any
letter_of: Any
