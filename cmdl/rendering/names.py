"""Users' names, shortened to fit a picture or escaped to fit a frame."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from cmdl.rendering.markup import printable

_ELLIPSIS = "…"


def short_names(names: Iterable[object], most: int = 28) -> list[str]:
    """Names of about `most` characters at most. Those that differ still look different."""
    full = [printable(str(name)) for name in names]
    if max(map(len, full), default=0) <= most:
        return full
    short = {name: _both_ends(_characters(name), most) for name in full}

    lookalikes = defaultdict(list)
    for name, shortened in short.items():
        lookalikes[shortened].append(name)
    for group in lookalikes.values():
        if len(group) > 1:
            short.update(zip(group, _around_difference(group, most), strict=True))

    uses = Counter(short.values())
    for position, name in enumerate(short):
        if uses[short[name]] > 1:
            short[name] += f" #{position}"
    return [short[name] for name in full]


def encodable(names: Iterable[object]) -> list[object]:
    """For pandas, which cannot hold the stray bytes of a file name that is not UTF-8."""
    return [_encodable(name) for name in names]


def _encodable(name: object) -> object:
    if isinstance(name, tuple):
        return tuple(encodable(name))
    if isinstance(name, str) and not name.isascii():
        return name.encode(errors="backslashreplace").decode()
    return name


def short_name(name: object, most: int = 28) -> str:
    return short_names([name], most)[0]


def _characters(name: str) -> Sequence[str]:
    """What a reader takes for one character, which may be several code points."""
    if name.isascii():
        return name
    from wcwidth import iter_graphemes

    return list(iter_graphemes(name))


def _both_ends(characters: Sequence[str], most: int) -> str:
    if len(characters) <= most:
        return "".join(characters)
    tail = max(most // 3, 1)
    head = most - tail - 1
    return "".join([*characters[:head], _ELLIPSIS, *characters[-tail:]])


def _around_difference(names: list[str], most: int) -> list[str]:
    """The start that the names share, and then the part where they first differ."""
    spelled = [_characters(name) for name in names]
    shared = 0
    for column in zip(*spelled, strict=False):
        if len(set(column)) > 1:
            break
        shared += 1
    head = most // 3
    start = max(shared - most // 6, head)
    parts = [[*name[:head], _ELLIPSIS, *name[start:]] for name in spelled]
    return ["".join(part[: most - 1]) + _ELLIPSIS * (len(part) >= most) for part in parts]
