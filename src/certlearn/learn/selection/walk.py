"""Forward, backward and floating search over subsets, whatever scores them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from certlearn.models.arrays import Floats
from certlearn.tables.columns import Rows

Columns = tuple[int, ...]
# Given the columns in use and some moves, the score after each. A move puts its columns in or, if
# they are in, takes them out; the empty move changes nothing.
Scorer = Callable[[Columns, Sequence[Columns]], Floats]

# Scores nearer than this share are equal but for rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Visit:
    """The best subset found of `size` groups of columns.

    The search chose it for its `search_score`, which is therefore optimistic.
    """

    size: int
    columns: Columns
    search_score: float


def moved(columns: Columns, move: Columns) -> Columns:
    return tuple(sorted(set(columns).symmetric_difference(move)))


def by_width(moves: Sequence[Columns], most: int) -> Iterator[tuple[Rows, Rows]]:
    """Batches of moves with equally many columns: their places, and their columns."""
    widths = np.fromiter(map(len, moves), np.intp, len(moves))
    for width in set(widths.tolist()):
        places, size = np.flatnonzero(widths == width), max(most // width, 1)
        for start in range(0, len(places), size):
            batch = places[start : start + size]
            yield batch, np.array([moves[place] for place in batch.tolist()])


def walk(
    score: Scorer,
    groups: Sequence[Columns],
    fixed: Sequence[Columns],
    *,
    forward: bool,
    last_size: int,
    floating: bool = False,
    least_gain: float | None = None,
) -> list[Visit]:
    """The best subset of each size, in the order of the search. Sizes count the fixed groups.

    Floating search (Pudil et al. 1994) steps back while that beats the best subset of that size.
    """
    start = [*fixed] if forward else [*fixed, *groups]
    columns, size = tuple(sorted(c for group in start for c in group)), len(start)
    best = {size: Visit(size, columns, float(score(columns, [()])[0]))}

    def best_step(adding: bool, barred: Columns) -> tuple[Visit, Columns]:
        inside = set(columns)
        moves = [group for group in groups if (group[0] in inside) != adding and group != barred]
        scores = score(columns, moves)
        pick = int(np.where(np.isnan(scores), -np.inf, scores).argmax())
        move = moves[pick]
        return Visit(size + (1 if adding else -1), moved(columns, move), float(scores[pick])), move

    while size != last_size:
        visit, move = best_step(forward, ())
        if least_gain is not None and _rank(visit) - _rank(best[size]) < least_gain:
            break
        if visit.size not in best or _beats(visit, best[visit.size]):
            best[visit.size] = visit
        columns, size = visit.columns, visit.size
        while floating and abs(size - len(start)) > 2:
            visit, _ = best_step(not forward, move)
            if not _beats(visit, best[visit.size]):
                break
            best[visit.size], columns, size = visit, visit.columns, visit.size
    return list(best.values())


def best_visit(visits: Sequence[Visit]) -> Visit:
    """The smallest of the best."""
    top = max(visits, key=_rank)
    return min((visit for visit in visits if not _beats(top, visit)), key=lambda visit: visit.size)


def _rank(visit: Visit) -> float:
    return -np.inf if np.isnan(visit.search_score) else visit.search_score


def _beats(visit: Visit, other: Visit) -> bool:
    return _rank(visit) - _ROUNDING * min(abs(_rank(visit)), 1e300) > _rank(other)
