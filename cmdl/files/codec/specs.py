"""The classes and options of a stored result. Formats 1 and 2 give them the same keys."""

from dataclasses import replace

import numpy as np

from cmdl.common import limits
from cmdl.common.names import Name, class_names
from cmdl.files.codec.archive import Archive
from cmdl.files.codec.fields import Fields, Json, require
from cmdl.tables.options import cost_table
from cmdl.tables.schemes import SCHEMES, entity_types
from cmdl.tables.spec import Spec
from cmdl.tables.tasks import ENTITIES, Task

_MOST_AXES = 64


def encode_spec(spec: Spec) -> dict[str, Json]:
    """Everything but the costs, which are an array."""
    return {
        "task": spec.task.name,
        "classes": spec.classes,
        "ignore": spec.ignore,
        "ignore_names": spec.ignore_names,
        "from_logits": spec.from_logits,
        "threshold": spec.threshold,
        "class_axis": spec.class_axis,
        "positive": spec.positive,
        "top_k": spec.top_k,
        "curves": spec.curves,
        "keep_predictions": spec.keep_predictions,
        "per_input": spec.per_input,
        "background": spec.background,
        "unknown": spec.unknown,
        "scheme": spec.scheme,
        "strict": spec.strict,
        "tags": spec.tags,
    }


def decode_spec(archive: Archive, task: Task) -> Spec:
    meta = archive.meta
    classes = class_names(_names(meta, "classes"))
    spec = Spec(
        classes=classes,
        task=task,
        ignore=meta.integers("ignore"),
        ignore_names=_names(meta, "ignore_names"),
        from_logits=meta.optional("from_logits", bool),
        threshold=_threshold(meta, task.decisions(len(classes))),
        class_axis=meta.optional_integer("class_axis"),
        positive=meta.integer("positive", 0, 1),
        top_k=meta.integers("top_k", 1, min(len(classes), limits.TOP_K)),
        curves=meta.get("curves", bool),
        keep_predictions=meta.get("keep_predictions", bool),
        per_input=bool(meta.optional("per_input", bool)),
        background=meta.integers("background", 0, len(classes) - 1),
        unknown=meta.optional("unknown", str) or "error",
        scheme=meta.optional("scheme", str),
        strict=bool(meta.optional("strict", bool)),
        tags=_names(meta, "tags"),
    )
    _check_options_agree(spec)
    if "costs" not in archive:
        return spec
    costs = archive.array("costs", "f", archive.shape("costs"))
    return replace(spec, costs=cost_table(costs, spec))


def _names(meta: Fields, key: str) -> tuple[Name, ...]:
    kinds: tuple[type[Name], ...] = (str, int, bool)
    return meta.items(key, *kinds)


def _threshold(meta: Fields, decisions: int) -> float | tuple[float, ...]:
    threshold: float | tuple[float, ...]
    if isinstance(meta.values.get("threshold"), list):
        threshold = meta.items("threshold", float)
        require(len(threshold) == decisions, "there is not one threshold for each label")
    else:
        threshold = meta.get("threshold", float)
    values = np.asarray(threshold)
    require(((values >= 0) & (values <= 1)).all(), "threshold is out of range")
    return threshold


def _check_options_agree(spec: Spec) -> None:
    require(spec.unknown in ("error", "unanswered"), "unknown has no such value")
    require(abs(spec.class_axis or 0) < _MOST_AXES, "class_axis is out of range")
    require(not spec.curves or spec.size <= limits.CURVE_CLASSES, "too many classes have curves")
    for option in spec.task.refused_options:
        require(not getattr(spec, option), f"{spec.task.name} cannot have {option}")
    if spec.task is not ENTITIES:
        require(spec.scheme is None and not spec.tags, "only entities have a scheme")
        return
    require(spec.size - 1 in spec.background, "the last class of entities is not background")
    require(spec.scheme in SCHEMES, "scheme has no such value")
    if spec.scheme is not None and spec.tags:
        require(entity_types(spec.tags, spec.scheme) == spec.classes, "tags and classes disagree")
