"""Where the entities of a tagged sequence start and end."""

from typing import NamedTuple

import numpy as np

from cmdl.tables.arrays import Indices, Mask
from cmdl.tables.schemes import OUTSIDE, split_tag
from cmdl.tables.spec import Spec

_SAME_PREFIX = {"L": "E", "U": "S"}  # BILOU is IOBES in other letters


class Spans(NamedTuple):
    """Entities in order, by the positions of their first and last tokens."""

    first: Indices
    last: Indices
    types: Indices


class _Tokens:
    """Tags, with the one after the last standing for no answer."""

    def __init__(self, spec: Spec, tags: Indices, starts_sequence: Mask) -> None:
        assert spec.scheme is not None
        split = [split_tag(tag, spec.scheme) for tag in (*spec.tags, OUTSIDE)]
        type_numbers = {name: number for number, name in enumerate(spec.classes)}
        self._prefixes = [_SAME_PREFIX.get(tag.prefix, tag.prefix) for tag in split]
        self._tags = tags
        self._starts_sequence = starts_sequence
        self.types = np.array([type_numbers[tag.entity_type] for tag in split])[tags]
        self.repeats_type = self.previous(np.ones(len(tags), bool))
        self.repeats_type[1:] &= self.types[1:] == self.types[:-1]

    def has(self, prefixes: str) -> Mask:
        return np.array([prefix in prefixes for prefix in self._prefixes])[self._tags]

    def previous(self, mask: Mask) -> Mask:
        """Whether the mask holds for the token before, in the same sequence."""
        return np.roll(mask, 1) & ~self._starts_sequence

    def following(self, mask: Mask) -> Mask:
        return np.roll(mask & ~self._starts_sequence, -1)


def find_spans(spec: Spec, tags: Indices, starts_sequence: Mask) -> Spans:
    """An entity runs for as long as each tag can continue the one before it."""
    tokens = _Tokens(spec, tags, starts_sequence)
    is_inside = tokens.has("BIES")
    if spec.strict and spec.scheme == "IOB1":  # the I after such a B starts an entity by itself
        is_inside &= ~_begins_needlessly(tokens)
    may_go_on = is_inside & tokens.has("BI")
    continues = tokens.previous(may_go_on) & tokens.has("IE") & tokens.repeats_type
    first = np.flatnonzero(is_inside & ~continues)
    last = np.flatnonzero(is_inside & ~tokens.following(continues))
    if spec.strict:
        may_start, may_end = _well_formed_ends(spec, tokens)
        is_well_formed = may_start[first] & may_end[last]
        first, last = first[is_well_formed], last[is_well_formed]
    return Spans(first, last, tokens.types[first])


def _begins_needlessly(tokens: _Tokens) -> Mask:
    """In IOB1, B only parts two entities of one type."""
    return tokens.has("B") & ~tokens.repeats_type


def _well_formed_ends(spec: Spec, tokens: _Tokens) -> tuple[Mask, Mask]:
    """The tokens that the scheme lets start an entity, and those that it lets end one."""
    any_tag = tokens.has("BIES")
    if spec.scheme == "IOB2":
        return tokens.has("B"), any_tag
    if spec.scheme == "IOE2":
        return any_tag, tokens.has("E")
    if spec.scheme == "IOB1":
        return any_tag, ~(tokens.has("B") & tokens.following(_begins_needlessly(tokens)))
    if spec.scheme == "IOE1":  # E only parts two entities of one type
        follows_an_end = tokens.previous(tokens.has("E")) & tokens.repeats_type
        is_inner = tokens.has("I")
        return is_inner | follows_an_end, is_inner | tokens.following(tokens.repeats_type)
    return tokens.has("BS"), tokens.has("ES")
