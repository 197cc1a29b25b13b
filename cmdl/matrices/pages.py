"""A matrix as an interactive page."""

from cmdl.matrices.streaming import Streaming


class Paged(Streaming):
    pass
