"""The library's advice names Python keywords. On the command line it must name flags."""

import re

# A keyword with a value comes before the bare keyword.
_FLAGS = {
    "from_logits=True or False": "--logits or --probabilities",
    "from_logits=True/False": "--logits or --probabilities",
    "from_logits=True": "--logits",
    "from_logits=False": "--probabilities",
    "from_logits=": "--logits or --probabilities",
    "MultilabelConfusionMatrix, or multilabel=True in an adapter": "--multilabel",
    "MultilabelConfusionMatrix, or multilabel=True for a file": "--multilabel",
    "multilabel=True": "--multilabel",
    "curves=True": "--curves",
    "per_input=True": "--per-input",
    "strict=": "--strict",
    "ids=False": "--no-ids",
    "weight=False": "--no-weight",
    "folds=True": "--folds",
    "folds=False": "--no-folds",
    "classes=2": "--classes 0,1",
    'unknown="unanswered"': "--unknown unanswered",
    "ignore_index=": "--ignore",
    "clusters=": "--cluster",
    'slices={"site": values} with each batch': "--by with a predictions file",
    "slices=": "--by",
}
_SAME_NAME = (
    "truth pred scores ids weight classes background positive threshold top_k class_axis scheme "
    "encoding by folds choose_on names score split epoch inputs"
)
_FLAGS |= {f"{name}=": f"--{name.replace('_', '-')}" for name in _SAME_NAME.split()}

# What stands in single quotes is the user's own text, as does anything inside a path.
_KEYWORD = re.compile(rf"(?<!\w)'[^']*'(?!\w)|(?<![^\s(`])({'|'.join(map(re.escape, _FLAGS))})")
_VALUE = re.compile(r'[\w"{\[-]')


def with_flags(message: str) -> str:
    def flag(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        if found[1].endswith("=") and _VALUE.match(message, found.end()):
            return f"{_FLAGS[found[1]]} "
        return _FLAGS[found[1]]

    return _KEYWORD.sub(flag, message)
