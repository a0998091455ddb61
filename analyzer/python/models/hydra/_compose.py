"""Builds a config from its defaults lists.

    train.yaml          defaults: [{model: small}, _self_]      lr: 1
    model/small.yaml    depth: 2

gives the layers [("model", {depth: 2}), ("", {lr: 1})], which are merged in order. A list is walked from its end, since
a later entry, such as an experiment, may override the choice of an earlier one.
"""

from typing import Any

from .. import _gw, _options, os
from ..omegaconf import DictConfig, _as_mapping
from .core import _stored


def _under(package: str, name: str) -> str:
    if name.startswith("_global_"):
        return name[len("_global_.") :]
    return package if name in ("", "_here_") else package + "." + name if package else name


class Composer:
    def __init__(self, folder: Any, overrides: Any, has_packages: bool = True) -> None:
        self.folder = folder
        self.has_packages = has_packages
        self.choices: dict[str, Any] = {}
        self.added: list[Any] = []
        self.values: list[tuple[str, Any]] = []
        for word in overrides if _gw.is_known(overrides) else ():
            key, _, text = word.lstrip("+~").partition("=")
            value = None if word.startswith("~") else _options.literal(text)
            if _gw.list_folder(os.path.join(folder, key.partition("@")[0])) is None:
                self.values.append((key, value))
            elif word.startswith("+"):
                self.added.append({key: value})
            else:
                self.choices[key] = value

    def compose(self, name: Any) -> Any:
        config = DictConfig()
        if not (_gw.is_known(self.folder) and _gw.is_known(name)):
            config._lose_track()
        elif name is not None:
            for package, content in self._layers(name, "", self.added):
                if package:
                    config._put(package, content)
                else:
                    config._merge(content)
        for key, value in self.values:
            config._put(key, value)
        config.pop("hydra")
        return config

    def _read(self, path: str) -> tuple[Any, Any]:
        """The content, and the package that the file's header asks for."""
        stem = path.removesuffix(".yaml")
        if stem in _stored:
            return _as_mapping(_stored[stem][0]), _stored[stem][1]
        text = _gw.read_text(os.path.join(self.folder, stem + ".yaml"))
        if not _gw.is_known(text):
            return text, None
        header = _gw.matches(r"\A(?:\s*#.*\n)*?\s*#\s*@package\s+(\S+)", text)
        package = None if header is None or "_group_" in header[2][0] else header[2][0]
        return _gw.parse_yaml(text) or {}, package

    def _layers(self, path: str, package: str, added: Any = (), placed: bool = False) -> list[tuple[str, Any]]:
        content, header = self._read(path)
        if header is not None and not placed:
            package = _under("", header)
        if not _gw.is_known(content) or not isinstance(content, dict):
            return [(package, content)]
        content = dict(content)
        entries = content.pop("defaults", None) or []
        entries = [*entries, *([] if "_self_" in entries else ["_self_"]), *added]
        group = path.rpartition("/")[0]
        layers: list[tuple[str, Any]] = []
        for entry in entries[::-1]:
            if entry == "_self_":
                layers = [(package, content), *layers]
            elif isinstance(entry, str):
                name, at, place = entry.partition("@")
                inner = _under(package, place if at else name.strip("/").rpartition("/")[0].replace("/", "."))
                layers = self._layers(os.path.join("/", group, name)[1:], inner, placed=bool(at)) + layers
            else:
                for key, choice in entry.items():
                    layers = self._group_layers(key, choice, group, package) + layers
        return layers

    def _group_layers(self, key: str, choice: Any, parent: str, package: str) -> list[tuple[str, Any]]:
        *keywords, target = key.split()
        name, at, place = target.partition("@")
        group = os.path.normpath(os.path.join("/", parent, name))[1:]
        if "override" in keywords:
            self.choices.setdefault(group + at + place, choice)
        if "override" in keywords or group.partition("/")[0] == "hydra":
            return []
        choice = self.choices.get(group + at + place, choice)
        if choice == "???":
            files = _gw.list_folder(os.path.join(self.folder, group)) or []
            names = [file[:-5] for file in files if file.endswith(".yaml")][:3]
            choice = _gw.option(group, names[0], names[1:]) if names else None
        inner = _under(package, place if at else name.strip("/").replace("/", ".")) if self.has_packages else ""
        layers = []
        for each in [] if choice is None else choice if isinstance(choice, list) else [choice]:
            path = f"{group}/{each}"
            if "optional" not in keywords or _gw.is_known(self._read(path)[0]):
                layers += self._layers(path, inner, placed=bool(at))
        return layers
