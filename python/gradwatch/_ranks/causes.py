"""Says why DDP did not average some gradients, and which: the facts and the detail of a GW005."""

from __future__ import annotations

from typing import NamedTuple

from .._internals import Tensor
from .._models import Models
from .memory import is_ordinary
from .replica import Replica, named_parameters, spell_names

FROZEN, REPLACED, OUTSIDE = "frozen_when_wrapped", "replaced_parameter", "outside_ddp"
UNUSED, ASSIGNED = "unused_parameter", "assigned_gradients"


class Cause(NamedTuple):
    facts: tuple[str, ...]
    detail: str | None = None
    model: str | None = None  # where it is not the wrapped one


class Strangers(NamedTuple):
    """Parameters of an optimizer that no reducer has taken on."""

    replica: Replica  # whose model has them, or else that is trained beside them
    parameters: list[Tensor]
    fact: str


def find_strangers(parameters: list[Tensor], replicas: list[Replica]) -> list[Strangers]:
    """Sharded parameters are no replicas. Nor are those that the job told DDP to ignore."""
    accounted = set().union(*(replica.taken | replica.ignored for replica in replicas))
    left = {id(tensor): tensor for tensor in parameters if id(tensor) not in accounted and is_ordinary(tensor)}
    found = []
    for replica in reversed(replicas) if left else ():
        present = dict(named_parameters(replica.module))
        ignored = getattr(replica.wrapper(), "parameters_to_ignore", ())
        own = {name: left.pop(id(tensor)) for name, tensor in present.items() if id(tensor) in left}
        own = {name: tensor for name, tensor in own.items() if name not in ignored}
        found.append(Strangers(replica, [tensor for tensor in own.values() if id(tensor) in replica.names], FROZEN))
        found.append(
            Strangers(replica, [tensor for tensor in own.values() if id(tensor) not in replica.names], REPLACED)
        )
    beside = [replica for replica in replicas if not replica.taken.isdisjoint(map(id, parameters))] or replicas
    found.append(Strangers(beside[-1], list(left.values()), OUTSIDE))
    return [strangers for strangers in found if strangers.parameters]


def _verb(count: int, singular: str, plural: str) -> str:
    return singular if count == 1 else plural


def of_strangers(strangers: Strangers, models: Models) -> Cause:
    replica, ids = strangers.replica, set(map(id, strangers.parameters))
    was, it = _verb(len(ids), "was", "were"), _verb(len(ids), "it", "them")
    if strangers.fact == FROZEN:
        return Cause(
            (FROZEN,), f"{replica.names_of(ids)} {was} frozen when the model was wrapped, so DDP never reduces {it}."
        )
    if strangers.fact == REPLACED:
        names = [name for name, tensor in named_parameters(replica.module) if id(tensor) in ids]
        how = "replaced" if set(names) <= set(replica.names.values()) else "added"
        return Cause((REPLACED,), f"{spell_names(names)} {was} {how} after the model was wrapped.")
    known = {id(tensor): name for model in reversed(models.all()) for tensor, name in models.members(model)}
    places = [known.get(id(tensor)) for tensor in strangers.parameters]
    names = [
        f"{place.model}.{place.qualified}" if place else f"a parameter of shape {list(tensor.shape)}"
        for place, tensor in zip(places, strangers.parameters)
    ]
    detail = f"{spell_names(names)} {was} trained beside {models.label(replica.module)}, but no DDP wrapper holds {it}."
    return Cause((OUTSIDE,), detail, next((place.model for place in places if place), "unwrapped parameters"))


def of_moves(replica: Replica) -> Cause:
    was = _verb(len(replica.moved), "was", "were")
    return Cause(
        (REPLACED,),
        f"{replica.names_of(replica.moved)} {was} moved to another device or type after the model was wrapped.",
    )


def of_unfinished(replica: Replica, awaited: set[int]) -> Cause:
    """`awaited` are the ids of the parameters that the reducer has no gradient for."""
    replica.look_for_moves()
    if replica.moved:
        return of_moves(replica)
    gone = awaited - {id(tensor) for _, tensor in named_parameters(replica.module)}
    if gone:
        was = _verb(len(gone), "was", "were")
        detail = f"{replica.names_of(gone)} {was} replaced or removed after the model was wrapped, and DDP still waits."
        return Cause((REPLACED,), detail)
    they = _verb(len(awaited), "It", "They")
    sentences = [f"{replica.names_of(awaited) or 'Some parameters'} got no gradient."]
    facts: tuple[str, ...] = (UNUSED,)
    if awaited and all(not tensor.requires_grad for tensor in replica.parameters if id(tensor) in awaited):
        sentences.append(f"{they} {_verb(len(awaited), 'was', 'were')} frozen after the model was wrapped.")
    elif awaited and replica.reductions == 0 and awaited <= (replica.used_by_forward or set()):
        sentences.append(f"{they} {_verb(len(awaited), 'feeds', 'feed')} an output that the loss does not use.")
    if getattr(replica.wrapper(), "static_graph", False):
        sentences.append("static_graph=True promises that every step uses the same parameters.")
    elif getattr(replica.wrapper(), "find_unused_parameters", False):
        facts += ("output_not_in_loss",)
    return Cause(facts, " ".join(sentences))
