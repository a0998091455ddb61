from typing import Any

from . import _signatures, argparse, dataclasses


class ArgumentParser(argparse.ArgumentParser):
    _classes: Any = ()

    def add_arguments(self, cls: Any, dest: str, **options: Any) -> None:
        self._classes = (*self._classes, (dest, cls))

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        namespace, rest = super().parse_known_args(args, namespace)
        for dest, cls in self._classes:
            setattr(namespace, dest, parse(cls, args=rest))
        return namespace, rest


def parse(config_class: Any, *, args: Any = None, **options: Any) -> Any:
    return _signatures.fill(config_class, _signatures.command_line(args)[0])


field = dataclasses.field


class Serializable:
    def to_dict(self) -> Any:
        return dataclasses.asdict(self)
