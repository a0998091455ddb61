from typing import Any

from . import argparse
from .argparse import Namespace as Namespace


class ArgumentParser(argparse.ArgumentParser):
    def add(self, *flags: str, **options: Any) -> Any:
        return self.add_argument(*flags, **options)


ArgParser = ArgumentParser
