"""The JAX counter as an interface for the shared cases."""

import re

import jax

import cmdl.jax

HOST_CALLS = re.compile(r"callback|outfeed|infeed|stablehlo\.send|stablehlo\.recv")


def assert_stays_on_device(function, *arguments):
    """Tracing fails if a value is read, and the program shows any call back to the host.

    JAX's transfer guard would pass on a CPU whatever happened.
    """
    program = jax.jit(function).lower(*arguments).as_text()
    assert not HOST_CALLS.search(program)


def jax_loop(classes, batches, options):
    counter = cmdl.jax.ConfusionCounter(classes, weighted=len(batches[0]) > 2, **options)
    assert_stays_on_device(cmdl.jax.ConfusionCounter.update, counter, *batches[0])
    update = jax.jit(cmdl.jax.ConfusionCounter.update)
    for batch in batches:
        counter = update(counter, *batch)
    return counter.matrix()
