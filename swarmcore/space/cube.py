"""The map between points of the unit cube, where optimizers work, and a space's rows."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernels import deferred
from swarmcore.space.choices import Lookup
from swarmcore.space.counting import all_rows, size_of
from swarmcore.space.space import Rows, Space
from swarmcore.space.steps import Steps, is_stepped, steps_of
from swarmcore.space.variables import Choice, Integer, Permutation, Real, Variable

Points = NDArray[np.float64]
Indices = NDArray[np.int64]
Kind = Literal["real", "integer", "choice", "permutation"]

# A coordinate is decoded as OFFSET + SCALE * u and held to [LOW, HIGH], as BEND says: straight,
# rounded down, through exp, or through exp and rounded. With steps, that gives the step's index.
LOW, HIGH, OFFSET, SCALE, BEND = range(5)
STRAIGHT, FLOOR, EXP, ROUNDED_EXP = range(4)
# Short rows are decoded several at a time, in a loop that is long enough to be vectorised.
TILE_WIDTH = 256


class Cube:
    """Decodes points to rows, and encodes rows as points."""

    def __init__(self, space: Space) -> None:
        self.space = space
        coordinates = space.coordinates
        self._table = np.array([_entry(v) for v in coordinates], float).T.copy()
        self._tiled = np.tile(self._table[:BEND], math.ceil(TILE_WIDTH / len(space)))
        self.levels = (self._table[SCALE] * (self._table[BEND] == FLOOR)).astype(np.int64)
        """For each coordinate, the number of equal cells that [0, 1] is cut into, or 0."""
        self._bent = bool(self._table[BEND].any())
        stepped = {
            j: v
            for j, v in enumerate(coordinates)
            if isinstance(v, Real | Integer) and is_stepped(v)
        }
        self._stepped = np.array(list(stepped), np.int64)
        self._steps = Steps(*np.array([*map(steps_of, stepped.values())], float).reshape(-1, 4).T)
        self._highest = np.array([variable.high for variable in stepped.values()], float)
        self._rules, self._allowed = _condition_tables(space)
        self._is_box = not (self._bent or stepped or space.permutations or len(self._rules))
        self._pinned: dict[bytes, Rows] = {}
        self._pinned_firsts: set[float] = set()

    @classmethod
    def of_levels(cls, levels: Indices, permutations: Sequence[slice]) -> "Cube":
        """A cube whose coordinates have these numbers of cells."""
        variables: list[Variable] = [Integer(0, n - 1) if n else Real(0, 1) for n in levels]
        for keys in reversed(permutations):
            variables[keys] = [Permutation(keys.stop - keys.start)]
        return cls(Space(variables))

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        """A variable with steps counts as an integer. A log integer's unequal cells are "real"."""
        named: dict[type, Kind] = {Choice: "choice", Permutation: "permutation"}
        return tuple(
            named.get(type(variable), "integer" if levels else "real")
            for variable, levels in zip(self.space.coordinates, self.levels, strict=True)
        )

    @cached_property
    def size(self) -> float:
        """The number of distinct candidates."""
        return self.space.conditions.count(size_of)

    def active(self, points: Points) -> NDArray[np.bool_]:
        if not len(self._rules):
            return np.ones(points.shape, bool)
        return ~np.isnan(self.decode(np.ascontiguousarray(points, float)))

    def snap(self, points: Points) -> Points:
        """The one point that stands for each point's candidate."""
        rows = self.decode(np.ascontiguousarray(points, float))
        return np.where(self._continuous & ~np.isnan(rows), points.clip(0, 1), self.encode(rows))

    def grid(self) -> Points:
        """The snapped point of every candidate."""
        return self.encode(all_rows(self.space))

    def decode(self, points: Points) -> Rows:
        """New rows for C-ordered `(n, dimension)` points, each held to the cube."""
        rows = np.empty(points.shape)
        if not _stretch(points, self._tiled, rows):
            raise ValueError("the optimizer proposed a point that holds NaN")
        if self._is_box and not self._pinned:
            return rows
        if self._bent:
            _bend(points, self._table, rows)
        if len(self._stepped):
            values = self._steps.value(rows[:, self._stepped])
            rows[:, self._stepped] = np.minimum(values, self._highest)
        for keys in self.space.permutations:
            rows[:, keys] = points[:, keys].argsort(axis=1, kind="stable")
        if len(self._rules):
            _deactivate(rows, self._rules, self._allowed)
        if self._pinned:
            for i, first in enumerate(points[:, 0].tolist()):
                if first in self._pinned_firsts:
                    rows[i] = self._pinned.get(points[i].tobytes(), rows[i])
        return rows

    def encode(self, rows: Rows) -> Points:
        """Points that decode to `rows`, to within rounding.

        A discrete value goes to the middle of its cell, and an inactive coordinate to 0.5.
        """
        _, _, offset, scale, bend = self._table
        straight = np.log(rows, out=np.array(rows, float, order="C"), where=bend >= EXP)
        if len(self._stepped):
            straight[:, self._stepped] = self._step_indices(rows[:, self._stepped])
        distance = straight - offset + 0.5 * (bend == FLOOR)
        points: Points = np.divide(distance, scale, out=np.zeros(rows.shape), where=scale > 0)
        for keys, first_equal in zip(self.space.permutations, self._first_equal, strict=True):
            # Equal items take their places in the order in which they are listed.
            items = first_equal[np.nan_to_num(rows[:, keys]).astype(np.int64)]
            places = items.argsort(axis=1, kind="stable")
            members = keys.start + first_equal.argsort(kind="stable")
            points[:, members] = (places + 0.5) / len(members)
        points[np.isnan(rows)] = 0.5
        return points.clip(0, 1)

    def pin(self, rows: Rows) -> Points:
        """Encode rows, and decode those points to exactly these rows from now on."""
        points = self.encode(rows)
        nudges = np.where(points < 0.5, 2.0**-53, -(2.0**-53))
        for point, row, nudge in zip(points, np.array(rows, float), nudges, strict=True):
            # Rows that differ by a rounding error can share a point, so the later one moves.
            while (held := self._pinned.setdefault(point.tobytes(), row)) is not row:
                differing = (held != row) & ~np.isnan(row)
                if not differing.any():
                    break
                point[differing] += nudge[differing]
        self._pinned_firsts.update(points[:, 0].tolist())
        return points

    def _step_indices(self, values: Rows) -> Rows:
        """A value between two steps gets a place of its own in the cell of the nearer one."""
        indices = self._steps.index(values)
        nearest = np.minimum(np.rint(indices), self._steps.length - 1)
        on_step = np.minimum(self._steps.value(nearest), self._highest) == values
        places: Rows = nearest + np.where(on_step, 0, indices - nearest).clip(-0.49, 0.49)
        return places

    @cached_property
    def _continuous(self) -> NDArray[np.bool_]:
        is_real = [isinstance(v, Real) and v.low < v.high for v in self.space.coordinates]
        continuous: NDArray[np.bool_] = np.array(is_real) & (self.levels == 0)
        return continuous

    @cached_property
    def _first_equal(self) -> list[Indices]:
        """For each item of each permutation, the index of the first item that equals it."""
        found = []
        for variable in self.space.variables.values():
            if isinstance(variable, Permutation):
                found.append(np.arange(len(variable.items)))
                for group in [] if variable.numbered else Lookup(variable.items).groups():
                    found[-1][group] = group[0]
        return found


def _entry(variable: Variable) -> tuple[float, ...]:
    if isinstance(variable, Permutation):
        return 0, 1, 0, 1, STRAIGHT
    if isinstance(variable, Choice) or is_stepped(variable):
        count = size_of(variable)
        return 0, count - 1, 0, count, FLOOR
    low, high = variable.low, variable.high
    if isinstance(variable, Real):
        if variable.log:
            return low, high, math.log(low), math.log(high) - math.log(low), EXP
        return low, high, low, high - low, STRAIGHT
    if variable.log:  # Each integer takes the part of the log range that rounds to it.
        start = math.log(low - 0.5)
        return low, high, start, math.log(high + 0.5) - start, ROUNDED_EXP
    return low, high, low, high - low + 1, FLOOR


def _condition_tables(space: Space) -> tuple[Indices, Rows]:
    """The arguments of `_deactivate`."""
    rules = []
    allowed: list[float] = []
    for name in space.conditions.order if space.conditions.of else ():
        own = space.places[name]
        for parent, numbers in space.conditions.of.get(name, {}).items():
            first = len(allowed)
            allowed += sorted(numbers) or [math.nan]
            rules.append((own.start, own.stop, space.places[parent].start, first, len(allowed)))
    return np.array(rules, np.int64).reshape(-1, 5), np.array(allowed, float)


@deferred(lambda points, *_: points.size)
def _stretch(points: Points, tiled: Rows, rows: Rows) -> bool:
    """Fill `rows` from `points`, both `(n, dimension)`; false if a point holds NaN."""
    low, high, offset, scale = tiled[LOW], tiled[HIGH], tiled[OFFSET], tiled[SCALE]
    coordinates, numbers, width = points.reshape(-1), rows.reshape(-1), len(low)
    undefined = 0
    for start in range(0, len(coordinates), width):
        u, x = coordinates[start : start + width], numbers[start : start + width]
        for j in range(len(u)):
            undefined += np.isnan(u[j])
            x[j] = min(max(offset[j] + scale[j] * u[j], low[j]), high[j])
    return undefined == 0


@deferred(lambda points, *_: points.size, nogil=True)
def _bend(points: Points, table: Rows, rows: Rows) -> None:
    """Round whole numbers, and spread log ranges so that their ends come out exactly."""
    for j in range(points.shape[1]):
        low, high, offset, scale, bend = table[:, j]
        if bend == STRAIGHT:
            continue
        for i in range(len(points)):
            u = points[i, j]
            if bend == FLOOR:
                rows[i, j] = np.floor(rows[i, j])
            elif not 0 < u < 1:
                rows[i, j] = low if u <= 0 else high
            else:
                inside = min(max(math.exp(offset + scale * u), low), high)
                rows[i, j] = np.rint(inside) if bend == ROUNDED_EXP else inside


@deferred(lambda rows, rules, _: len(rows) * len(rules), nogil=True)
def _deactivate(rows: Rows, rules: Indices, allowed: Rows) -> None:
    """Set inactive variables to NaN.

    A rule gives a variable's span in a row, one parent's place, and the span of `allowed` that
    holds the parent's numbers in rising order. Parents' rules come first, so an inactive parent
    is already NaN, which is never allowed.
    """
    for row in rows:
        for start, stop, parent, first, end in rules:
            last = end - 1
            while first < last:  # Bisection, which compiles far sooner than np.searchsorted.
                middle = (first + last) // 2
                if allowed[middle] < row[parent]:
                    first = middle + 1
                else:
                    last = middle
            if allowed[first] != row[parent]:
                for j in range(start, stop):
                    row[j] = np.nan
