"""The projection methods by name, apart from their code so that planning imports no SciPy."""

from typing import NamedTuple


class ProjectionMethod(NamedTuple):
    """What the plan must know about a projection method."""

    is_stochastic: bool  # whether each replicate draws its own projection


PROJECTION_METHODS = {
    "lsa": ProjectionMethod(is_stochastic=False),
    "ica": ProjectionMethod(is_stochastic=True),
    "centred-pca": ProjectionMethod(is_stochastic=False),
    "nmf": ProjectionMethod(is_stochastic=True),
    "random": ProjectionMethod(is_stochastic=True),
    "rotated": ProjectionMethod(is_stochastic=True),
}
