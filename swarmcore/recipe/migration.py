"""Brings the recipe in an older run folder up to date."""

from contextlib import suppress
from pathlib import Path

from swarmcore import registry
from swarmcore.errors import InputError
from swarmcore.recipe.document import Document
from swarmcore.recipe.steps import named_steps, walk
from swarmcore.runs.folder import RunFolder


def unset_searched_defaults(document: Document, folder: Path) -> None:
    """Version 0.1.0 spelt them out, and a fitness may take a step's setting as set by the user."""
    features, asked = document.values.get("features"), document.values.get("space") or ()
    if not features:
        return
    searched, names = _searched(folder), named_steps(features)
    for place, step in walk(features):
        with suppress(InputError):  # The recipe's own checks will name the fault.
            fields = registry.load("feature", str(step.get("use"))).model_fields
            for setting, field in fields.items():
                name = f"{names[place]}.{setting}"
                if name in searched and name not in asked and step.get(setting) == field.default:
                    step.pop(setting, None)


def _searched(folder: Path) -> set[str]:
    """The variables of a run, or of all the problems of a comparison."""
    with RunFolder(folder) as run:
        header = run.journal().header
    entries = header.fingerprint.items() if header else ()
    return {name for key, names in entries if key.split(": ")[-1] == "space" for name in names}
