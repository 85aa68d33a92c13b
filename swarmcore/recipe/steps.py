"""A recipe's `features`: named steps, some with branches."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from swarmcore.contracts.feature import Feature
from swarmcore.contracts.pipeline import Concat, Step
from swarmcore.recipe.components import Component, plugin_class, unpack, validated
from swarmcore.recipe.document import Document
from swarmcore.settings import Fault, Place, SettingError

TOP: Place = ("features",)


def named_steps(features: Any) -> dict[Place, str]:
    """Each step's name: its own, or its plugin's, numbered from the second use (`pca-2`)."""
    steps = dict(walk(features))
    taken = {str(step["name"]) for step in steps.values() if "name" in step}
    names = {}
    for place, step in steps.items():
        use = str(step.get("use"))
        numbered = itertools.chain([use], (f"{use}-{n}" for n in itertools.count(2)))
        names[place] = str(step.get("name") or next(n for n in numbered if n not in taken))
        taken.add(names[place])
    return names


class Features:
    """The steps of a recipe, and the plugin that each of them uses."""

    def __init__(self, given: Sequence[Any], document: Document) -> None:
        self._document = document
        self._names = named_steps(given)
        self.places: dict[str, Place] = {}
        self.uses: dict[str, str] = {}
        self.steps = self._build(given, TOP)

    def resolved(self, searched: Collection[str]) -> list[dict[str, Any]]:
        """Defaults are spelt out unless `searched`, as a fitness may search only what is unset."""
        return [self._resolved(step, searched) for step in self.steps]

    def _resolved(self, step: Step, searched: Collection[str]) -> dict[str, Any]:
        use = self.uses[step.name]
        head = {"use": use} if step.name == use else {"use": use, "name": step.name}
        if isinstance(step.feature, Concat):
            branches = step.feature.branches
            return head | {"branches": [[self._resolved(s, searched) for s in b] for b in branches]}
        return head | {
            setting: value
            for setting, value in Component(use, step.feature).resolved().items()
            if setting in step.feature.model_fields_set or f"{step.name}.{setting}" not in searched
        }

    def _build(self, given: Sequence[Any], place: Place) -> tuple[Step, ...]:
        steps = []
        fitted = None
        for index, item in enumerate(given):
            step = self._step(item, (*place, index))
            if fitted and isinstance(step.feature, Feature | Concat):
                message = f'"{step.name}" works on single samples, so it must precede "{fitted}"'
                raise SettingError(Fault((*place, index), message))
            if not isinstance(step.feature, Feature):
                fitted = fitted or step.name
            steps.append(step)
        return tuple(steps)

    def _step(self, given: Any, place: Place) -> Step:
        use, values = unpack(given, place)
        values.pop("name", None)
        model, name = plugin_class("feature", use, place), self._names[place]
        if name in self.places or not re.fullmatch(r"[\w-]+", name):
            message = f'a step needs a name of its own, of letters, digits and "-"; got "{name}"'
            raise SettingError(Fault((*place, "name"), message))
        self.places[name], self.uses[name] = place, use
        feature = validated(model, values, place, self._document)
        if isinstance(feature, Concat):
            numbered = enumerate(feature.branches)
            built = (self._build(branch, (*place, "branches", i)) for i, branch in numbered)
            feature = Concat(branches=tuple(built))
        return Step(name, feature)


def walk(steps: Any, place: Place = TOP) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Steps as they were typed, which may still be wrong in any way."""
    for index, step in enumerate(steps if isinstance(steps, list | tuple) else ()):
        step = step if isinstance(step, dict) else {"use": step}
        yield (*place, index), step
        branches = step.get("branches")
        for number, branch in enumerate(branches if isinstance(branches, list) else ()):
            yield from walk(branch, (*place, index, "branches", number))
