"""A matrix's scores and intervals."""

from cmdl.matrices.streaming import Streaming


class Scored(Streaming):
    pass
