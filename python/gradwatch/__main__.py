"""`python -m gradwatch`, and the wheel's `gradwatch`: both hand this process over to the native command."""

import os
import sys

_PACKAGE_FOLDER = os.path.dirname(os.path.abspath(__file__))
_USAGE_ERROR = 2


def _command() -> str:
    with open(os.path.join(_PACKAGE_FOLDER, "command.txt")) as note:  # the build writes it
        return os.path.normpath(os.path.join(_PACKAGE_FOLDER, note.read().strip()))


def _undo_start_up() -> None:
    """Python ignores two signals, and may set LC_CTYPE. A job that `run` starts would inherit both."""
    import _signal  # type: ignore[import-not-found,unused-ignore]  # `signal` takes longer to import than we to start

    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    if "LC_CTYPE" in os.environ:
        with open("/proc/self/environ", "rb") as first_variables:
            given = [entry for entry in first_variables.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
        del os.environ["LC_CTYPE"]
        os.environb.update((b"LC_CTYPE", entry.partition(b"=")[2]) for entry in given)


def _fail(reason: str) -> int:
    print(f"gradwatch: error: {reason}", file=sys.stderr)
    return _USAGE_ERROR


def _prepare(arguments: list[str]) -> int:
    """This one is Python's, since it needs the PyTorch that will train."""
    if arguments in (["-h"], ["--help"]):
        print(
            "usage: python -m gradwatch prepare\n\nCompiles the recorder's write log for this Python's PyTorch, once."
        )
        return 0
    if arguments:
        return _fail("`gradwatch prepare` takes no arguments")
    try:
        from ._native import build
    except ImportError as error:
        return _fail(f"`gradwatch prepare` needs PyTorch in {sys.executable}: {error}")
    return build.main()


def main() -> int:
    if sys.argv[1:2] == ["prepare"]:
        return _prepare(sys.argv[2:])
    if not os.environ.get("GRADWATCH_PYTHON"):  # whose parser `check` uses
        os.environ["GRADWATCH_PYTHON"] = sys.executable
    try:
        command = _command()
        _undo_start_up()
        os.execv(command, [command, *sys.argv[1:]])
    except OSError as error:
        return _fail(f"this installation has no working command ({error}); install gradwatch again")


if __name__ == "__main__":
    sys.exit(main())
