"""The column that evidently names what each row is about."""

import re
from collections.abc import Sequence

# Names that can only mean the thing evaluated, the most telling first.
_ITEM_NAMES = [
    *(f"{thing}id" for thing in ("item", "doc", "question", "example", "instance")),
    *(f"{thing}id" for thing in ("problem", "prompt", "task", "testcase", "test", "case", "query")),
    # Beside any of those, a sample's id numbers the attempts at one item.
    *("item", "documentid", "qid", "sampleid", "id", "uuid"),
]


def obvious_item(names: Sequence[str]) -> str | None:
    return next(iter(id_columns(names)), None)


def id_columns(names: Sequence[str]) -> list[str]:
    by_key = {re.sub(r"[\W_]", "", name.casefold()): name for name in reversed(names)}
    return [by_key[key] for key in _ITEM_NAMES if key in by_key]
