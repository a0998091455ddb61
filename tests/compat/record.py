"""Fills a folder of fixtures with what a release writes and answers: record.py PREFIX FOLDER.

PREFIX is that release's build or installation. FOLDER must hold train.c and project/. Run it once for each release."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

VIEWS = ["runs", "writes", "version_bumps", "events", "conflicts", "findings", "diagnoses"]
WORK = Path("/tmp/project")
SITED_CALLS = ["gw_forward", "gw_backward", "gw_optim_step"]


def interface_of(include):
    """The headers as one file with no comments, and with the call-site macros that train.c needs."""
    headers = [
        "core",
        "tensor",
        *sorted({it.stem for it in include.glob("gradwatch/*.h")} - {"core", "tensor", "call_sites"}),
    ]
    text = "".join((include / "gradwatch" / f"{name}.h").read_text() for name in headers)
    text = re.sub(r' */\*.*?\*/|#include "\w+\.h"', "", text, flags=re.DOTALL)
    sites = (include / "gradwatch" / "call_sites.h").read_text().split("\n\n")
    chosen = "\n".join(block for block in sites if any(f" {name}(...)" in block for name in SITED_CALLS))
    return re.sub(r"\n\n+", "\n", f"{text}#ifndef GW_NO_CALL_SITES\n{chosen}\n#endif\n").encode()


def record(prefix, folder):
    def run(*command, cwd=WORK, **env):
        return subprocess.run(
            command, cwd=cwd, env={**os.environ, **env}, capture_output=True, text=True, check=False
        ).stdout

    def gradwatch(*arguments, **options):
        return run(prefix / "bin" / "gradwatch", *arguments, **options)

    def answers(db):
        views = {it: gradwatch("query", "--db", db, "--format", "json", f"SELECT * FROM {it}") for it in VIEWS}
        views["explain"] = gradwatch("explain", "--db", db, "--format", "json")
        return {name: json.loads(text) for name, text in views.items()}

    def keep(name, content):
        (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))

    shutil.copytree(folder / "project", WORK / "project")
    shutil.copy(folder / "train.c", WORK)
    run("cc", "train.c", f"-I{prefix}/include", f"-L{prefix}/lib", "-lgradwatch", "-o", "train")
    os.environ["LD_LIBRARY_PATH"] = str(prefix / "lib")
    run("./train", GRADWATCH_NO_TRACE="1")
    expected = {"resumed": run("./train", "resume", GRADWATCH_NO_TRACE="1")}
    gradwatch("check", "--db", "gradwatch.db", "train.c")
    gradwatch("run", "-n", "2", "--", "./train", "resume", "--api-key=FAKE-KEY")
    expected["database"] = answers("gradwatch.db")
    run("./train", "resume", GRADWATCH_DB="unmerged.db", GRADWATCH_RUN_ID="unmerged")
    keep("rank.db", next(WORK.glob("unmerged.db.ranks/*.db")).read_bytes())
    (WORK / "train.c").unlink()
    expected["rank"] = answers("unmerged.db")
    expected["check"] = json.loads(gradwatch("check", "--format", "json", cwd=WORK / "project"))
    for path in (WORK / "gradwatch.db", *WORK.glob("*.bin")):
        keep(path.name, path.read_bytes())
    keep("gradwatch.h", interface_of(prefix / "include"))
    keep("expected.json", json.dumps(expected).encode())


if __name__ == "__main__":
    WORK.mkdir()
    try:
        record(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
    finally:
        shutil.rmtree(WORK)
