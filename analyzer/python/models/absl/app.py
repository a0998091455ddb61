from typing import Any

from .. import _gw, _signatures, sys


def run(main: Any, argv: Any = None, **options: Any) -> None:
    main([sys.argv[0], *_signatures.command_line()[1]])
    _gw.exit()
