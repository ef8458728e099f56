"""Merging a newer release's defaults into a user's params.yaml, setting by setting."""

import json
import re
from collections.abc import Mapping, MutableMapping
from copy import deepcopy
from typing import Any

from leaflab.core.settings import dotted, parse_params
from leaflab.projects.template import as_text, editable

Key = tuple[str, ...]


class Merge:
    """A value that still is the old default follows the new one. Any other is the user's."""

    def __init__(self, old_defaults: str, current: str, new_defaults: str) -> None:
        self.changes: list[str] = []
        self.drops_a_value = False  # of the user's, since its setting no longer exists
        self._old_text = old_defaults
        old, new = parse_params(old_defaults), parse_params(new_defaults)
        self._result = editable(new_defaults)
        self._merge(old, editable(current), self._result, ())
        self._fit_recipes(old["recipes"], new["recipes"])
        text = as_text(self._result)
        comments = re.findall(r"(?:^|\s)(#.*\S)", current, re.MULTILINE)
        text += "".join(f"{c}\n" for c in comments if c not in text and c not in old_defaults)
        self.text = text if self.changes else current

    def _merge(self, old: Mapping[str, Any], mine: Any, result: Any, path: Key) -> None:
        # Users add and remove models, recipes and gates; every other setting must be there.
        free = path[:1] in (("models",), ("gates",)) or path == ("recipes",)
        for key, new in list(result.items()):
            here, untouched = (*path, key), key in old and old[key] == mine.get(key)
            if key not in mine:
                if free and key in old:
                    del result[key]
                else:
                    self._note("add", here, _shown(new))
            elif isinstance(new, Mapping) and isinstance(mine[key], Mapping):
                below = old.get(key)
                self._merge(below if isinstance(below, Mapping) else {}, mine[key], new, here)
            elif new != mine[key] and untouched:
                self._note("change", here, f"{_shown(mine[key])} to {_shown(new)}")
            elif new != mine[key]:
                result[key] = mine[key]
                if key in old and old[key] != new:
                    self._note(
                        "keep", here, f"{_shown(mine[key])}; the default is now {_shown(new)}"
                    )
        for key, value in mine.items():
            if key not in result:
                chosen = len(path) == 1 and self._result.get(path[0].removesuffix("s")) == key
                if key not in old or (free and (chosen or value != old[key])):
                    result[key] = value
                else:
                    self._remove((*path, key), value, edited=value != old[key])
            if key in result and self._is_own(comment := mine.ca.items.get(key)):
                result.ca.items[key] = comment

    def _fit_recipes(self, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
        """A user's own recipe gains and loses settings as the released one most like it does."""
        released = [name for name in old if name in new]
        for name, recipe in self._result["recipes"].items():
            if name not in new:
                own = dotted(recipe).items()
                like = max(
                    released, key=lambda n: sum(item in own for item in dotted(old[n]).items())
                )
                # 0.1.0 let a recipe leave out some settings, which then were as in its `paper`.
                plain = {k: v for k, v in old.get("paper", {}).items() if k not in recipe}
                values = {key: plain.get(key, value) for key, value in new[like].items()}
                self._fit(recipe, old[like], values, ("recipes", name), whole=True)
        for model, entry in self._result["models"].items():
            for name, recipe in entry.get("recipes", {}).items():
                path = ("models", model, "recipes", name)
                self._fit(recipe, old[released[0]], new[released[0]], path, whole=False)

    def _fit(self, recipe: Any, old: Any, new: Any, path: Key, whole: bool) -> None:
        if not all(isinstance(each, MutableMapping) for each in (recipe, old, new)):
            return
        for key in {**old, **new}:
            if key not in new and key in recipe:
                self._remove((*path, key), recipe.pop(key), edited=True)
            elif key in recipe:
                self._fit(recipe[key], old.get(key), new[key], (*path, key), whole)
            elif key in new and whole:
                recipe[key] = deepcopy(new[key])
                self._note("add", (*path, key), _shown(new[key]))

    def _remove(self, path: Key, value: Any, edited: bool) -> None:
        self.drops_a_value |= edited
        self._note("remove", path, f"it no longer exists; yours was {_shown(value)}" * edited)

    def _note(self, verb: str, path: Key, detail: str) -> None:
        self.changes.append(f"{verb} {'.'.join(map(str, path))}{': ' * bool(detail)}{detail}")

    def _is_own(self, comment: Any) -> bool:
        tokens = [t for part in comment or () for t in (part if isinstance(part, list) else [part])]
        lines = (
            line.strip() for token in filter(None, tokens) for line in token.value.splitlines()
        )
        return any(line not in self._old_text for line in lines)


def _shown(value: Any) -> str:
    return "" if isinstance(value, Mapping) else json.dumps(value, ensure_ascii=False, default=str)
