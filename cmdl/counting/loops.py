"""What the counters of compiled loops share. Their state has a fixed size."""

from cmdl.common.errors import CmdlError
from cmdl.common.names import ClassSpec
from cmdl.tables.options import Options, make_spec
from cmdl.tables.spec import Spec


def make_loop_spec(classes: ClassSpec, options: Options, multilabel: bool) -> Spec:
    spec = make_spec(classes, options, multilabel=multilabel)
    spec.require_dense("Count on the host, with cmdl.ConfusionMatrix.")
    if spec.follows_inputs:
        raise CmdlError(
            "A compiled loop cannot keep predictions, counts per input or entities. Use "
            "cmdl.ConfusionMatrix."
        )
    return spec


def check_weighted(weighted: bool, sample_weight: object) -> None:
    if sample_weight is not None and not weighted:
        raise CmdlError("This counter holds whole counts. Make it with weighted=True.")
