"""Building the programs in programs/ as a user would."""

import os
import re
import subprocess
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"


class Program:
    """A copy of programs/NAME.c in `folder`/src, compiled from `folder`/build into `folder`/bin."""

    def __init__(self, name, folder, build_dir, compiler="cc", flags=(), relative=False, edit=("", "")):
        self.source = folder / "src" / f"{name}.c"
        self.path = folder / "bin" / "deep" / name
        for made in (self.source.parent, self.path.parent, folder / "build"):
            made.mkdir(parents=True, exist_ok=True)
        self.source.write_text((PROGRAMS / self.source.name).read_text().replace(*edit))
        (library,) = build_dir.glob("lib*/libgradwatch.so")
        if is_sanitized(build_dir):
            flags = [*flags, "-fsanitize=address,undefined", PROGRAMS / "no_leak_check.c"]
        source = os.path.relpath(self.source, folder / "build") if relative else self.source
        command = [compiler, "-O2", *flags, f"-I{build_dir}/include", source, library, f"-Wl,-rpath,{library.parent}"]
        subprocess.run([*command, "-o", self.path], cwd=folder / "build", check=True)

    def line(self, mark):
        text = self.source.read_text()
        return text.count("\n", 0, re.search(rf"/\* @{mark} \*/", text).start()) + 1


def is_sanitized(build_dir):
    return bool(re.search(r"GRADWATCH_SANITIZE:BOOL=(ON|TRUE)", (build_dir / "CMakeCache.txt").read_text()))
