"""Whether a new trace of a step would do just what an earlier one does."""

from collections import Counter
from collections.abc import Iterator

import tensorflow as tf
from tensorflow.types.experimental import ConcreteFunction, PolymorphicFunction

from cmdl_keras.tap import StepFunction, enclosed


def traced_step(function: StepFunction) -> PolymorphicFunction | None:
    """The `tf.function` that runs one batch, inside one of Keras's step functions."""
    traced = enclosed(function, PolymorphicFunction)
    return next((each for each in traced if each.__name__ == "one_step_on_data"), None)


def traces_of(function: StepFunction) -> list[ConcreteFunction]:
    """Those that run batches. A first trace that made variables is run no more."""
    step = traced_step(function)
    if step is None:
        return []
    return [trace for trace in step._list_all_concrete_functions() if not _makes_variables(trace)]


def _makes_variables(trace: ConcreteFunction) -> bool:
    return any(node.op == "VarIsInitializedOp" for node in _nodes(trace))


def draws_seeded_numbers(trace: ConcreteFunction) -> bool:
    """Such an operation holds its place in its sequence, and a new one starts from the top."""
    for node in _nodes(trace):
        if "seed2" in node.attr and (node.attr["seed"].i or node.attr["seed2"].i):
            return True
    return False


def traces_alike(trace: ConcreteFunction, untraced: PolymorphicFunction) -> bool:
    arguments, _ = trace.structured_input_signature
    try:
        again = untraced.get_concrete_function(*arguments)
    except (ValueError, NotImplementedError):
        # The optimizer does not know an unfrozen layer's variables. Keras 3.12 fails to say so.
        return False
    return _operations(again) == _operations(trace) and _variables(again) == _variables(trace)


def _nodes(trace: ConcreteFunction) -> Iterator[tf.compat.v1.NodeDef]:
    graph = trace.graph.as_graph_def()
    yield from graph.node
    for function in graph.library.function:
        yield from function.node_def


def _operations(trace: ConcreteFunction) -> Counter[tuple[str, bytes]]:
    """Each kind of operation and each constant number. Names differ from trace to trace."""
    operations: Counter[tuple[str, bytes]] = Counter()
    for node in _nodes(trace):
        constant = b""
        if node.op == "Const" and node.attr["dtype"].type != tf.string.as_datatype_enum:
            constant = node.attr["value"].SerializeToString()
        operations[node.op, constant] += 1
    return operations


def _variables(trace: ConcreteFunction) -> set[int]:
    return {id(variable) for variable in trace.variables}
