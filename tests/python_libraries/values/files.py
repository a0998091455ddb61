import fnmatch
import glob
import importlib
import json
import os
import os.path as osp
import pkgutil
import sys
from pathlib import Path

import yaml

here = osp.dirname(osp.abspath(__file__))
assert osp.join("a", "b/", "c.txt") == "a/b/c.txt"
assert osp.join("a", "/b") == "/b"
assert osp.split("/a") == ("/", "a")
assert osp.splitext("a.b/c.tar.gz") == ("a.b/c.tar", ".gz")
assert osp.splitext("a/.hidden") == ("a/.hidden", "")
assert osp.normpath("a/./b/../../../c") == "../c"
assert osp.relpath("/a/b/c", "/a/d") == "../b/c"
assert osp.isfile(osp.join(here, "files.py")) and osp.isdir(here) and not osp.isfile(here)
assert not osp.exists("pyproject.toml")
assert sorted(os.listdir(osp.join(here, "plugins"))) == ["__init__.py", "first_arch.py"]
assert sorted(entry.name for entry in os.scandir("configs") if entry.is_dir()) == ["experiment", "model"]
assert [sorted(files) for _, _, files in os.walk("plugins")] == [["__init__.py", "first_arch.py"]]
assert glob.glob("plugins/*_arch.py") == ["plugins/first_arch.py"]
assert glob.glob("**/small.yaml", recursive=True) == ["configs/model/small.yaml"]
assert fnmatch.filter(["a.py", "apy", "b.pyc"], "*.py") == ["a.py"]

path = Path("a") / "b" / "c.txt"
assert (str(path), path.name, path.stem, path.suffix) == ("a/b/c.txt", "c.txt", "c", ".txt")
assert [str(parent) for parent in path.parents] == ["a/b", "a", "."]
assert path.with_suffix(".py") == Path("./a/b/c.py")
assert isinstance(path, os.PathLike) and not isinstance("a", os.PathLike)
assert Path("/a/b").parts == ("/", "a", "b")
assert str(Path(__file__).resolve().parent) == here
assert [each.stem for each in Path("plugins").glob("*_arch.py")] == ["first_arch"]

assert os.environ.get("NO_SUCH_VARIABLE", "unset") == "unset"
os.environ["CHOSEN"] = "yes"
assert os.getenv("CHOSEN") == "yes" and "CHOSEN" in os.environ

assert [module.name for module in pkgutil.iter_modules([osp.join(here, "plugins")])] == ["first_arch"]
assert importlib.import_module(".first_arch", "plugins").DEPTH == 3
assert sys.modules["plugins.first_arch"].DEPTH == 3
sys.path.append(osp.join(here, "plugins"))
assert importlib.import_module("first_arch").DEPTH == 3

with open(Path("configs") / "model" / "small.yaml") as file:
    assert yaml.safe_load(file)["depth"] == 2
assert yaml.load("a: [1, true, ~]", Loader=yaml.SafeLoader) == {"a": [1, True, None]}
assert json.loads('{"a": {"b": null}}', object_pairs_hook=list) == [("a", [("b", None)])]
