"""Tells the user's own Python files from those of libraries, also where both are installed in site-packages.

    ~/project/train.py                   own: it is not installed
    site-packages/ourteam/train.py       own: its distribution has no open licence, or came from a folder or URL
    site-packages/kornia/filters.py      a library's: from an index, under an open licence
    site-packages/transformers/...       a library's, however it was installed: it is in _LIBRARIES

The package that the job runs, as in `python -m ourteam`, is its own unless it is in _LIBRARIES. A package that
GRADWATCH_OWN_PACKAGES names always is.
"""

from __future__ import annotations

import functools
import os
import re
import sys
from enum import Enum
from types import FunctionType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import Distribution

# What people often install from Git or find in a vendor's image, and what launches other people's programs.
_LIBRARIES = frozenset(
    """
    IPython _pytest accelerate apex bitsandbytes deepspeed diffusers einops fairscale flash_attn functorch hydra
    ipykernel ipykernel_launcher lightning lightning_fabric lightning_utilities megatron numpy peft pluggy pytest
    pytorch_lightning ray timm torch_geometric torchao torchaudio torchmetrics torchvision transformer_engine
    transformers triton trl xformers
    """.split()  # noqa: SIM905
)
_INSTALLED = re.compile(r"(.*/(?:site|dist)-packages)/([^/.]+)")
_CLOSED_LICENCE = re.compile(r"proprietary|private|confidential|internal|all rights reserved\W*$|^unknown$", re.I)

_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


class Owner(Enum):
    FRAMEWORK = "PyTorch, the code that it generates, and gradwatch"
    PYTHON = "the standard library, and the scripts that pip writes"
    LIBRARY = "an installed library"
    USER = "the user"


def _holds(distribution: Distribution, package: str) -> bool:
    listed = distribution.read_text("top_level.txt") or distribution.read_text("RECORD") or ""
    return re.search(rf"^{re.escape(package)}(/|\.py,|$)", listed, re.M) is not None


def _has_open_licence(distribution: Distribution) -> bool:
    metadata = distribution.metadata
    classifiers = [text for text in metadata.get_all("Classifier") or () if text.startswith(("License", "Private"))]
    fields = [text for key in ("License", "License-Expression", "License-File") for text in metadata.get_all(key) or ()]
    names = [text.strip().partition("\n")[0] for text in classifiers + fields]
    is_open_source = any("OSI Approved" in name for name in names) and not any("Private ::" in name for name in names)
    return is_open_source or (bool(names) and not any(map(_CLOSED_LICENCE.search, names)))


def _came_from_an_index(distribution: Distribution) -> bool:
    """conda's packages remember the folder in which they were built."""
    installer = (distribution.read_text("INSTALLER") or "").strip()
    return installer == "conda" or distribution.read_text("direct_url.json") is None


def _is_published(folder: str, package: str) -> bool:
    from importlib.metadata import distributions

    holders = [distribution for distribution in distributions(path=[folder]) if _holds(distribution, package)]
    return bool(holders) and all(_came_from_an_index(each) and _has_open_licence(each) for each in holders)


def _is_launcher(file: str) -> bool:
    """Such as bin/train, which pip writes for an entry point, beside the environment's interpreter."""
    return os.path.dirname(file) == os.path.dirname(sys.executable) and not file.endswith(".py")


def _packages_being_run() -> set[str]:
    main = vars(sys.modules["__main__"]) if "__main__" in sys.modules else {}
    modules = [getattr(main.get("__spec__"), "name", "")]
    if _is_launcher(main.get("__file__") or ""):
        modules += [value.__module__ for value in main.values() if type(value) is FunctionType]
    return {module.partition(".")[0] for module in modules}


@functools.cache
def _owner_of_package(folder: str, package: str) -> Owner:
    if package in os.environ.get("GRADWATCH_OWN_PACKAGES", "").replace(",", " ").split():
        return Owner.USER
    if package in _LIBRARIES:
        return Owner.LIBRARY
    try:
        is_own = package in _packages_being_run() or not _is_published(folder, package)
    except (OSError, ValueError):  # damaged metadata
        is_own = False
    return Owner.USER if is_own else Owner.LIBRARY


def _is_framework(file: str) -> bool:
    folders = [os.path.dirname(sys.modules["torch"].__file__ or ""), os.environ.get("TORCHINDUCTOR_CACHE_DIR")]
    starts = (_PACKAGE_FOLDER, "<frozen", "<eval_with_key", *(os.path.join(folder, "") for folder in folders if folder))
    return file.startswith(starts) or "/torchinductor_" in file


@functools.cache
def owner_of(file: str) -> Owner:
    """`file` is a code object's."""
    if _is_framework(file):
        return Owner.FRAMEWORK
    installed = _INSTALLED.match(os.path.abspath(file)) if not file.startswith("<") else None
    if installed:
        return _owner_of_package(*installed.groups())
    return Owner.PYTHON if file.startswith(_STANDARD_LIBRARY) or _is_launcher(file) else Owner.USER
