"""Prints ops.json, the table of what PyTorch's ops save, write and return.

    generate.py OLDEST_PYTHON NEWEST_PYTHON > ops.json

Each interpreter has one version of PyTorch, and runs probe.py. A fact is kept if it holds for all of the catalog's
samples, so the table may miss a save but does not invent one. Names that behave alike share a record:

    op         what findings call it; unique if it ends in "_"
    names      "torch.mul", "Tensor.__mul__", "F.relu"; "torch.max:dim" is one case of a function that the models define
    args       the first parameters, in order; a method's self is first, and "*name" takes the remaining ones
    tensors    those that cannot be numbers
    grad       those to which the gradient flows
    saves      what: an argument, "result" or "result1"
               for: only if one of these requires grad
               read: backward uses the value. A tensor may be listed twice, as read for some arguments only
               if_dense: a strided argument is copied, and the copy is saved
               since, until: only this version was seen to save it
    holds      backward frees something of the graph's own, so a second backward fails
    linear     the graph keeps no tensor
    writes     the argument that is overwritten and returned
    view       the argument whose memory the result shares; may_copy: unless it is strided; strided: the result is
    inplace    the op that stands for this one when the argument `inplace` is true
    results    "tensor", "plain" (it has no gradient) or "value" (no tensor); several make a tuple with these `fields`
    many       the result is a sequence of unknown length
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from catalog import ENTRIES
from samples import IN_PLACE, Entry, Rest

Facts = dict[str, Any]


def saves_of(variants: list[Facts], grad: list[str]) -> list[Facts]:
    saves = []
    graphs = {name: [facts["graphs"][name] for facts in variants if name in facts["graphs"]] for name in grad}
    for what in dict.fromkeys(what for each in graphs.values() for graph in each for what in graph["saves"]):
        kept = {}
        for name, each in graphs.items():
            found = [graph["saves"].get(what) for graph in each if what in graph["candidates"]]
            if found and all(found):
                kept[name] = found
        readers = [name for name, found in kept.items() if all(read for read, _ in found)]
        if_dense = any(dense for found in kept.values() for _, dense in found)
        for read, names in ((True, readers), (False, [] if readers == list(kept) else list(kept))):
            if names:
                save = {"what": what, **({} if names == grad else {"for": names}), "read": read}
                saves.append({**save, "if_dense": True} if if_dense else save)
    return saves


def merged_saves(by_version: dict[str, list[Facts]]) -> list[Facts]:
    (oldest, old), (newest, new) = list(by_version.items())[0], list(by_version.items())[-1]
    return [
        *(save if save in new else {**save, "until": oldest} for save in old),
        *({**save, "since": newest} for save in new if save not in old),
    ]


def behaviour(by_version: dict[str, list[Facts]]) -> Facts:
    every = [facts for variants in by_version.values() for facts in variants]
    grad = list(dict.fromkeys(name for facts in every for name in facts["graphs"]))
    holds = [graph["holds"] for facts in every for graph in facts["graphs"].values()]
    view = every[-1]["view"] if all(facts["view"] for facts in every) else None
    return {
        "grad": grad,
        "saves": merged_saves({version: saves_of(variants, grad) for version, variants in by_version.items()}),
        "holds": bool(holds) and all(holds),
        "linear": bool(holds) and not any(holds),
        "writes": every[-1]["writes"],
        "view": view,
        "may_copy": bool(view) and any(facts["may_copy"] for facts in every),
        "strided": bool(view) and any(facts["strided"] for facts in every),
        "results": every[-1]["results"],
        "fields": every[-1].get("fields"),
        "many": every[-1].get("many"),
    }


def records_of(entry: Entry, found: dict[str, dict[str, list[Facts]]], taken: set[str]) -> list[Facts]:
    """`found` has, for each version, the facts of each name that it knows."""
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for names in reversed(found.values()) for name in names):
        facts = behaviour({version: names[name] for version, names in found.items() if name in names})
        groups.setdefault(json.dumps(facts), []).append(name)
    if not groups:
        sys.exit(f"generate.py: no version of PyTorch has {entry.names[0]}")

    ops = {}
    for names in groups.values():
        full = names[0].replace(IN_PLACE, "_").partition(":")[0]
        op = full.rpartition(".")[2]
        op = full if op.endswith("_") and op in taken else op
        taken.add(op)
        ops.update(dict.fromkeys(names, op))

    records = []
    for shared, names in groups.items():
        every = [facts for known in found.values() for name in names for facts in known.get(name, [])]
        record = {
            "op": ops[names[0]],
            "names": [name for name in names if not name.endswith(IN_PLACE)],
            "args": [f"*{name}" if isinstance(value, Rest) else name for name, value in entry.arguments.items()],
            "tensors": [name for name in entry.arguments if all(name in facts["tensors"] for facts in every)],
            **json.loads(shared),
            "inplace": next((ops[name + IN_PLACE] for name in names if name + IN_PLACE in ops), None),
        }
        records.append({key: value for key, value in record.items() if value or key == "names"})
    return records


def table(interpreters: list[str]) -> str:
    probe = Path(__file__).with_name("probe.py")
    runs = [json.loads(subprocess.check_output([python, "-B", probe])) for python in interpreters]
    taken: set[str] = set()
    lines = [
        json.dumps(record, separators=(",", ":"))
        for i, entry in enumerate(ENTRIES)
        for record in records_of(entry, {run["version"]: run["entries"][i] for run in runs}, taken)
    ]
    return "[\n" + ",\n".join(lines) + "\n]\n"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: generate.py OLDEST_PYTHON NEWEST_PYTHON > ops.json")
    sys.stdout.write(table(sys.argv[1:]))
