"""An estimator's parameters as a search space, in swarmcore's spelling or scikit-learn's."""

import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swarmcore.errors import InputError, suggest
from swarmcore.space.variables import Choice, Integer, Real

BRANCH = "(branch)"
# A distribution without bounds is searched up to the quantiles that leave out this much.
TAIL = 1e-3


class Parameter(NamedTuple):
    name: str
    key: str
    """The name of its variable: branches may share a parameter's name."""
    variable: Any
    decode: Callable[[Any], Any]


class Setting(NamedTuple):
    params: dict[str, Any]
    identity: Hashable
    """Equal for equal `params`, which may hold lists or estimators and so cannot be hashed."""


class ParameterSpace:
    """One dict of parameters, or a list of them from which each candidate takes one."""

    def __init__(self, space: Mapping[str, Any] | Sequence[Any], known: Mapping[str, Any]) -> None:
        branches: Sequence[Any] = space if isinstance(space, list | tuple) else [space]
        if not all(isinstance(branch, Mapping) for branch in branches) or not any(branches):
            raise InputError(
                f"space: must be a dict of parameters or a list of them, got {space!r}"
            )
        self._branches = []
        for number, branch in enumerate(branches):
            prefix = f"{number}." * (len(branches) > 1)
            for name in branch:
                # A searched step of a pipeline brings parameters of its own.
                if name not in known and not any(name.startswith(f"{b}__") for b in branch):
                    raise InputError(f"space.{name}: not a parameter. {suggest(name, known)}")
            self._branches.append([Parameter(n, prefix + n, *_read(branch[n])) for n in branch])
        self.variables = {p.key: p.variable for branch in self._branches for p in branch}
        if len(branches) > 1:
            self.variables[BRANCH] = Choice(range(len(branches)))

    def setting(self, candidate: Mapping[str, Any]) -> Setting:
        number = candidate.get(BRANCH, 0)
        branch = self._branches[number]
        params = {p.name: p.decode(candidate[p.key]) for p in branch}
        marks = [
            candidate[p.key] if isinstance(p.variable, Choice) else params[p.name] for p in branch
        ]
        return Setting(params, (number, repr(marks)))


def _read(given: Any) -> tuple[Any, Callable[[Any], Any]]:
    """A variable, and the parameter's value for each of the variable's."""
    if hasattr(given, "ppf"):
        return _quantiles(given)
    if isinstance(given, tuple) and len(given) == 2 and all(map(_is_number, given)):
        given = Real(*given)
    if isinstance(given, list | tuple | range | np.ndarray):
        given = Choice(given)
    if isinstance(given, Choice):
        return Choice(range(len(given.choices))), given.choices.__getitem__
    return given, _as_it_is


def _quantiles(distribution: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Searching the quantiles of a SciPy distribution keeps its weighting."""
    low, high = distribution.support()
    name = distribution.dist.name if hasattr(distribution, "dist") else ""
    # The engine has variables for the commonest ones, and `ppf` is slow.
    if name == "randint":
        return Integer(low, high), _as_it_is
    if name == "uniform" or (name in ("loguniform", "reciprocal") and _unshifted(distribution)):
        return Real(low, high, log=name != "uniform"), _as_it_is
    whole = hasattr(distribution, "pmf")
    # The quantile 0 of a discrete distribution lies below its support.
    ends = (1e-12 if np.isfinite(low) else TAIL), (1 if np.isfinite(high) else 1 - TAIL)
    return Real(*ends), lambda share: (int if whole else float)(distribution.ppf(share))


def _unshifted(distribution: Any) -> bool:
    return len(distribution.args) <= 2 and "loc" not in distribution.kwds


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _as_it_is(value: Any) -> Any:
    return value
