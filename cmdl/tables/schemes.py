"""Tagging schemes, and what a tag such as "B-PER" says."""

from collections.abc import Sequence
from typing import NamedTuple

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing
from cmdl.tables.tasks import NOTHING

OUTSIDE = "O"

# The prefixes that each scheme allows.
SCHEMES = {
    "IOB1": "IB",
    "IOB2": "IB",
    "IOE1": "IE",
    "IOE2": "IE",
    "IOBES": "IBES",
    "BILOU": "IBLU",
}

_UNNAMED_TYPE = "entity"  # of the bare tags "B" and "I"


class Tag(NamedTuple):
    prefix: str
    entity_type: str


def split_tag(tag: Name, scheme: str) -> Tag:
    """The tag's prefix and type. Outside of any entity, the type is `NOTHING`."""
    if tag == OUTSIDE:
        return Tag(OUTSIDE, NOTHING)
    prefix, _, entity_type = str(tag).partition("-")
    allowed = list(SCHEMES[scheme])
    if prefix not in allowed:
        raise CmdlError(
            f"{tag!r} is not a tag of {scheme}, which has 'O' and the prefixes {listing(allowed)}, "
            f"as in 'I-PER'. Pass the tags' names as classes, and check scheme=."
        )
    if entity_type == NOTHING:
        raise CmdlError(f"{NOTHING!r} stands for no entity, so rename the tag {tag!r}.")
    return Tag(prefix, entity_type or _UNNAMED_TYPE)


def entity_types(tags: Sequence[Name], scheme: str) -> tuple[str, ...]:
    """The classes of a matrix of entities: the types in order of mention, and then `NOTHING`."""
    if scheme not in SCHEMES:
        raise CmdlError(f"scheme is one of {', '.join(SCHEMES)}, not {scheme!r}.")
    types = [split_tag(tag, scheme).entity_type for tag in tags if tag != OUTSIDE]
    return (*dict.fromkeys(types), NOTHING)
