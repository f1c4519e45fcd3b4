"""The column that evidently names what each row is about."""

import re
from collections.abc import Sequence

# Names that can only mean the thing evaluated, the most telling first.
_ITEM_NAMES = [
    *(f"{thing}id" for thing in ("item", "doc", "question", "sample", "example", "instance")),
    *(f"{thing}id" for thing in ("problem", "prompt", "task", "testcase", "test", "case", "query")),
    *("item", "documentid", "qid", "id", "uuid"),
]


def obvious_item(names: Sequence[str]) -> str | None:
    by_key = {re.sub(r"[\W_]", "", name.casefold()): name for name in reversed(names)}
    return next((by_key[key] for key in _ITEM_NAMES if key in by_key), None)
