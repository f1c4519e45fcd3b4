"""The column that evidently names what each row is about."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

# Names that can only mean the thing evaluated, the most telling first.
_ITEM_NAMES = [
    *(f"{thing}id" for thing in ("item", "doc", "question", "example", "instance")),
    *(f"{thing}id" for thing in ("problem", "prompt", "task", "testcase", "test", "case", "query")),
    # Beside any of those, a sample's id numbers the attempts at one item.
    *("item", "documentid", "qid", "sampleid", "id", "uuid"),
]


def id_columns(names: Sequence[str]) -> list[str]:
    by_key = {re.sub(r"[\W_]", "", name.casefold()): name for name in reversed(names)}
    return [by_key[key] for key in _ITEM_NAMES if key in by_key]


def repeated_index_ids(source: Any) -> dict[str, Any]:
    """The levels of a pandas index that are named as ids are, and repeat."""
    if isinstance(source, Mapping):
        source = next(iter(source.values()), None)
    index: Any = getattr(source, "index", None)
    names = [name for name in getattr(index, "names", ()) if isinstance(name, str)]
    levels = {name: index.get_level_values(name) for name in id_columns(names)}
    return {name: level.to_numpy() for name, level in levels.items() if not level.is_unique}
