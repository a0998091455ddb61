"""nn.Module. Defaults are class attributes, so that making a module costs nothing."""

from typing import Any

from .... import _gw
from ..._common import Inert, nothing


class Members:
    """`_parameters`, `_buffers` or `_modules`: a live view of a module's members of one kind."""

    def __init__(self, module: Any, kind: Any) -> None:
        self.module = module
        self.kind = kind

    def items(self) -> Any:
        return _gw.members(self.module, self.kind)

    def keys(self) -> Any:
        return [name for name, _ in self.items()]

    def values(self) -> Any:
        return [member for _, member in self.items()]

    def copy(self) -> Any:
        return dict(self.items())

    def get(self, name: str, default: Any = None) -> Any:
        return self.copy().get(name, default)

    def pop(self, name: str, default: Any = None) -> Any:
        if name not in self:
            return default
        member = self[name]
        del self[name]
        return member

    def __iter__(self) -> Any:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.items())

    def __contains__(self, name: str) -> bool:
        return name in self.copy()

    def __getitem__(self, name: str) -> Any:
        return getattr(self.module, name)

    def __setitem__(self, name: str, member: Any) -> None:
        if self.kind == "buffer":
            self.module.register_buffer(name, member)
        else:
            setattr(self.module, name, member)

    def __delitem__(self, name: str) -> None:
        delattr(self.module, name)


class Hook:
    """A forward hook, and the handle that removes it."""

    def __init__(self, function: Any, is_before: bool, with_kwargs: Any) -> None:
        self.function = function
        self.is_before = is_before
        self.with_kwargs = with_kwargs
        self.is_active = True

    def remove(self) -> None:
        self.is_active = False


def call_with_hooks(module: Any, args: Any, kwargs: Any) -> Any:
    for hook in module._hooks:
        if hook.is_active and hook.is_before:
            if hook.with_kwargs:
                args, kwargs = hook.function(module, args, kwargs) or (args, kwargs)
            else:
                changed = hook.function(module, args)
                if changed is not None:
                    args = changed if isinstance(changed, tuple) else (changed,)
    output = _gw.forward(module.forward, args, kwargs)
    for hook in module._hooks:
        if hook.is_active and not hook.is_before:
            changed = (
                hook.function(module, args, kwargs, output) if hook.with_kwargs else hook.function(module, args, output)
            )
            if changed is not None:
                output = changed
    return output


def modules_under(module: Any, prefix: str) -> Any:
    found = [(prefix, module)]
    if _gw.is_known(module):
        for name, child in _gw.members(module, "child"):
            found += modules_under(child, f"{prefix}.{name}" if prefix else name)
    return found


def named_members(module: Any, kind: Any, prefix: str, recurse: Any) -> Any:
    found = []
    for path, owner in modules_under(module, prefix) if recurse else [(prefix, module)]:
        if _gw.is_known(owner):
            found += [(f"{path}.{name}" if path else name, member) for name, member in _gw.members(owner, kind)]
        else:
            found += [(_gw.unknown(), member) for member in _gw.members_under(owner, kind)]
    return found


class Module(_gw.Module):
    forward: Any
    training: Any = True
    _hooks: Any = None
    _is_parametrized = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._hooks is None:
            return _gw.forward(self.forward, args, kwargs)
        return call_with_hooks(self, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if self._is_parametrized and name in self.parametrizations:
            return self.parametrizations[name]()
        # A subclass's own __getattr__ may ask for a member here.
        if name in self.__dict__:
            return self.__dict__[name]
        raise AttributeError(name)

    # Members

    def register_buffer(self, name: str, tensor: Any, persistent: Any = True) -> None:
        _gw.register_buffer(self, name, None if tensor is None else _gw.as_tensor(tensor))

    def register_parameter(self, name: str, param: Any) -> None:
        _gw.store_attribute(self, name, param)  # a subclass's __setattr__ may be the caller

    def add_module(self, name: str, module: Any) -> None:
        _gw.store_attribute(self, name, module)

    def register_module(self, name: str, module: Any) -> None:
        self.add_module(name, module)

    def get_submodule(self, target: str) -> Any:
        found = self
        for name in target.split(".") if target else []:
            found = getattr(found, name)
        return found

    get_parameter = get_buffer = get_submodule

    @property
    def _parameters(self) -> Any:
        return Members(self, "parameter")

    @property
    def _buffers(self) -> Any:
        return Members(self, "buffer")

    @property
    def _modules(self) -> Any:
        return Members(self, "child")

    def parameters(self, recurse: Any = True) -> Any:
        return iter(_gw.members_under(self, "parameter") if recurse else self._parameters.values())

    def buffers(self, recurse: Any = True) -> Any:
        return iter(_gw.members_under(self, "buffer") if recurse else self._buffers.values())

    def modules(self) -> Any:
        return iter(_gw.members_under(self, "child"))

    def children(self) -> Any:
        return iter([child for _, child in _gw.members(self, "child")])

    def named_parameters(self, prefix: str = "", recurse: Any = True, remove_duplicate: Any = True) -> Any:
        return iter(named_members(self, "parameter", prefix, recurse))

    def named_buffers(self, prefix: str = "", recurse: Any = True, remove_duplicate: Any = True) -> Any:
        return iter(named_members(self, "buffer", prefix, recurse))

    def named_modules(self, memo: Any = None, prefix: str = "", remove_duplicate: Any = True) -> Any:
        return iter(modules_under(self, prefix))

    def named_children(self) -> Any:
        return iter(_gw.members(self, "child"))

    def state_dict(self, destination: Any = None, prefix: str = "", keep_vars: Any = False) -> Any:
        members = named_members(self, "parameter", "", True) + named_members(self, "buffer", "", True)
        return {prefix + name: member if keep_vars else _gw.view(member, True) for name, member in members}

    def load_state_dict(self, state_dict: Any, strict: Any = True, assign: Any = False) -> Any:
        for parameter in _gw.members_under(self, "parameter") if _gw.is_known(state_dict) else ():
            _gw.rebind(parameter, None)  # It may hold the weights' average over the ranks.
        if not assign:
            _gw.write((_gw.members_under(self, "parameter"), _gw.members_under(self, "buffer")))
        return _gw.unknown()

    # Modes

    def train(self, mode: Any = True) -> Any:
        self.training = mode
        for _, child in _gw.members(self, "child"):
            child.train(mode)
        return self

    def eval(self) -> Any:
        return self.train(False)

    def requires_grad_(self, requires_grad: Any = True) -> Any:
        _gw.set_requires_grad(_gw.members_under(self, "parameter"), requires_grad)
        return self

    def zero_grad(self, set_to_none: Any = None) -> None:
        from ...optim.optimizer import sets_to_none

        _gw.zero_grad(_gw.members_under(self, "parameter"), sets_to_none(set_to_none))

    def apply(self, fn: Any) -> Any:
        for _, child in _gw.members(self, "child"):
            if _gw.is_known(child):
                child.apply(fn)
        fn(self)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Any:
        return self

    cuda = cpu = npu = xpu = type = float = double = half = bfloat16 = to_empty = share_memory = _apply = to
    compile = _load_from_state_dict = __setstate__ = nothing

    def extra_repr(self) -> Any:
        return _gw.unknown()

    def _get_name(self) -> Any:
        return self.__class__.__name__

    # Hooks

    def _add_hook(self, hook: Hook, prepend: Any) -> Hook:
        others = self._hooks or []
        self._hooks = [hook, *others] if prepend else [*others, hook]
        return hook

    def register_forward_pre_hook(self, hook: Any, prepend: Any = False, with_kwargs: Any = False) -> Any:
        return self._add_hook(Hook(hook, True, with_kwargs), prepend)

    def register_forward_hook(self, hook: Any, prepend: Any = False, with_kwargs: Any = False, **options: Any) -> Any:
        return self._add_hook(Hook(hook, False, with_kwargs), prepend)

    @property
    def _forward_pre_hooks(self) -> Any:
        return dict(enumerate([hook.function for hook in self._hooks or [] if hook.is_before]))

    @property
    def _forward_hooks(self) -> Any:
        return dict(enumerate([hook.function for hook in self._hooks or [] if not hook.is_before]))

    def register_backward_hook(self, *args: Any, **kwargs: Any) -> Any:
        return Inert()

    register_full_backward_hook = register_full_backward_pre_hook = register_backward_hook
    _register_state_dict_hook = register_state_dict_pre_hook = register_state_dict_post_hook = register_backward_hook
    _register_load_state_dict_pre_hook = register_load_state_dict_pre_hook = register_backward_hook
    register_load_state_dict_post_hook = register_backward_hook
