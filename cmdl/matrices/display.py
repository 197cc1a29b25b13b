"""A matrix as a report, a frame or a notebook cell."""

from cmdl.matrices.streaming import Streaming


class Displayed(Streaming):
    pass
