from typing import Any

from . import _gw

I = IGNORECASE = 2  # noqa: E741
M = MULTILINE = 8
S = DOTALL = 16
X = VERBOSE = 64


class Match:
    def __init__(self, text: str, start: int, end: int, groups: Any) -> None:
        self._span = (start, end)
        self._groups = [text[start:end], *groups]

    def __getitem__(self, index: Any) -> Any:
        return self._groups[index] if isinstance(index, int) else _gw.unknown()

    def group(self, *indices: Any) -> Any:
        return tuple([self[index] for index in indices]) if len(indices) > 1 else self[indices[0] if indices else 0]

    def groups(self) -> Any:
        return tuple(self._groups[1:])

    def groupdict(self) -> Any:
        return _gw.unknown()

    def span(self) -> tuple[int, int]:
        return self._span

    def start(self) -> int:
        return self._span[0]

    def end(self) -> int:
        return self._span[1]


class Pattern:
    def __init__(self, pattern: Any, flags: Any = 0) -> None:
        self.pattern = pattern
        letters = "".join([letter for bit, letter in ((I, "i"), (M, "m"), (S, "s"), (X, "x")) if flags & bit])
        self._flags = "(?" + letters + ")" if letters else ""

    def _find(self, text: Any, before: str = "", after: str = "") -> Any:
        found = _gw.matches(self._flags + before + self.pattern + after, text)
        return Match(text, *found) if _gw.is_known(found) and found is not None else found

    def search(self, text: Any) -> Any:
        return self._find(text)

    def match(self, text: Any) -> Any:
        return self._find(text, r"\A(?:", ")")

    def fullmatch(self, text: Any) -> Any:
        return self._find(text, r"\A(?:", ")$")

    def finditer(self, text: Any) -> Any:
        found: list[Match] = []
        position = 0
        while True:
            # \K drops the text before `position` from the match, while anchors and lookbehinds still see it.
            match = self._find(text, r"\A(?s:.{" + str(position) + r"}.*?)\K(?:", ")")
            if not _gw.is_known(match):
                return match
            if match is None:
                return found
            found.append(match)
            position = max(match.end(), match.start() + 1)

    def findall(self, text: Any) -> Any:
        found = self.finditer(text)
        if not _gw.is_known(found):
            return found
        return [match.groups() if len(match.groups()) > 1 else match._groups[-1] for match in found]

    def _cut(self, text: Any, between: Any, count: int) -> Any:
        found = self.finditer(text)
        if not _gw.is_known(found):
            return found
        pieces, position = [], 0
        for match in found[:count] if count else found:
            pieces += [text[position : match.start()], *between(match)]
            position = match.end()
        return [*pieces, text[position:]]

    def split(self, text: Any, maxsplit: int = 0) -> Any:
        return self._cut(text, Match.groups, maxsplit)

    def sub(self, replacement: Any, text: Any, count: int = 0) -> Any:
        def expand(match: Match) -> Any:
            if callable(replacement):
                return [replacement(match)]
            result = replacement
            for index, group in enumerate(match.groups(), 1):
                result = result.replace("\\" + str(index), group or "").replace(f"\\g<{index}>", group or "")
            return [result]

        return "".join(self._cut(text, expand, count))


def compile(pattern: Any, flags: Any = 0) -> Pattern:
    return pattern if _gw.is_known(pattern) and isinstance(pattern, Pattern) else Pattern(pattern, flags)


def search(pattern: Any, string: Any, flags: Any = 0) -> Any:
    return compile(pattern, flags).search(string)


def match(pattern: Any, string: Any, flags: Any = 0) -> Any:
    return compile(pattern, flags).match(string)


def fullmatch(pattern: Any, string: Any, flags: Any = 0) -> Any:
    return compile(pattern, flags).fullmatch(string)


def finditer(pattern: Any, string: Any, flags: Any = 0) -> Any:
    return compile(pattern, flags).finditer(string)


def findall(pattern: Any, string: Any, flags: Any = 0) -> Any:
    return compile(pattern, flags).findall(string)


def split(pattern: Any, string: Any, maxsplit: int = 0, flags: Any = 0) -> Any:
    return compile(pattern, flags).split(string, maxsplit)


def sub(pattern: Any, repl: Any, string: Any, count: int = 0, flags: Any = 0) -> Any:
    return compile(pattern, flags).sub(repl, string, count)


def escape(text: Any) -> Any:
    return sub(r"\W", lambda found: "\\" + found[0], text)
