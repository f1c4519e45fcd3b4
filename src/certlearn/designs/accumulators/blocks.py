"""Dealing draws into blocks, whose comparisons of positives with negatives are independent."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from certlearn.designs.accumulators.base import Accumulator, Draws, Series
from certlearn.designs.tallies.blocks import AucBlocks, BlockScores
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import Floats, Mask
from certlearn.tables.columns import Rows

# More rows than this are not dealt one by one, and more blocks would hardly narrow a bound.
MOST_DEALT, _MOST_BLOCKS = 5_000_000, 20_000
_PRIME = 2**31 - 1
_OTHER_LABELS = "The candidates disagree on which items belong to a label."


class RankedRows(NamedTuple):
    """One candidate's rows. Missing scores take the worst ranks in `least`, the best in `most`."""

    least: Rows
    most: Rows
    is_positive: Mask

    @classmethod
    def of(cls, scores: Floats, is_positive: Mask) -> "RankedRows":
        ranks = np.unique(scores, return_inverse=True)[1] + 1
        if not (gaps := np.isnan(scores)).any():
            return cls(ranks, ranks, is_positive)
        top = ranks.max() + 1
        least, most = (np.where(gaps, top * high, ranks) for high in (~is_positive, is_positive))
        return cls(least, most, is_positive)

    def concordant(self, parts: Rows, size: int, weights: Floats) -> Floats:
        """For `least` and `most`, each part's weight of pairs in which the positive is higher."""
        least = _concordant(self.least, self.is_positive, parts, size, weights)
        if self.most is self.least:
            return np.array([least, least])
        return np.array([least, _concordant(self.most, self.is_positive, parts, size, weights)])

    def pairs(self, parts: Rows, size: int, weights: Floats) -> Floats:
        """Each part's weight of pairs of a positive and a negative."""
        positives = np.bincount(parts, weights * self.is_positive, size)
        return np.asarray(positives * np.bincount(parts, weights * ~self.is_positive, size), float)

    def marks(self) -> Rows:
        """Numbers whose sums tell different sets of rows apart, as sums of ranks often do not."""
        return np.asarray(((2 * self.least + self.is_positive) ** 2 % _PRIME) ** 2 % _PRIME)

    def auc(self, weights: Floats) -> tuple[float, float] | None:
        whole = np.zeros(len(weights), np.intp)
        if not (pairs := self.pairs(whole, 1, weights).item()):
            return None
        least, most = np.minimum(self.concordant(whole, 1, weights).ravel() / pairs, 1).tolist()
        return least, most


class BlockAccumulator(Accumulator[tuple[AucBlocks, ...]], frozen=True, kw_only=True, eq=False):
    """Takes a table that is held, as one batch."""

    reads_rows = True

    names: tuple[str, ...]
    positive: str
    # The metric on which the candidates are compared, if they are.
    compared: str | None = None

    @classmethod
    def serving(cls, candidates: tuple[int, ...], known: Sequence[Reading], metric: Metric) -> Self:
        return cls(
            candidates=candidates,
            quantity=metric.family,
            names=tuple(reading.observed.candidate for reading in known),
            positive=known[0].positive_name(metric.own_name),
            compared=metric.own_name if metric.is_difference else None,
        )

    @property
    def compares(self) -> bool:
        return self.compared is not None

    def series(self, reading: Reading) -> Series:
        scores, is_positive, _ = reading.scored(self.quantity)
        return Series([scores, is_positive])

    def summarise(self, draws: Sequence[Draws]) -> tuple[AucBlocks, ...]:
        n, pairs, scores = _of_rows(draws) if draws[0].rows is None else _of_groups(draws)
        return (AucBlocks(self.positive, self.names, n, tuple(scores), pairs, self.compared),)

    def tally(self, total: tuple[AucBlocks, ...]) -> AucBlocks:
        [blocks] = total
        return blocks


def dealt_by_class(order: Rows, is_positive: Mask, size: int) -> Rows:
    """Each row's block, of `size` in all. Each class is dealt by itself, so a block holds both."""
    blocks = np.empty(len(order), np.intp)
    for members in (order[is_positive[order]], order[~is_positive[order]]):
        blocks[members] = np.arange(len(members)) % size
    return blocks


def _of_rows(draws: Sequence[Draws]) -> tuple[int, None, list[BlockScores]]:
    first = draws[0]
    if any(not np.array_equal(own.mask(1), first.mask(1)) for own in draws):
        raise InputError(_OTHER_LABELS)
    rows = np.repeat(np.arange(len(first.mask(1))), 1 if first.counts is None else first.counts)
    is_positive, weights = first.mask(1)[rows], np.ones(len(rows))
    candidates = [RankedRows.of(own.floats(0)[rows], is_positive) for own in draws]
    few, many = sorted((int(is_positive.sum()), int((~is_positive).sum())))
    if few == 0:
        return len(rows), None, [BlockScores(None, ()) for _ in draws]
    # Larger blocks make more comparisons, and more blocks lessen what an unseen one could do.
    per_block = max(round(0.45 * few**0.25 * (few / many) ** 0.5), 1)
    size = min(few // per_block, _MOST_BLOCKS)
    order = shuffled_draws(is_positive, [own.least for own in candidates])
    blocks = dealt_by_class(order, is_positive, size)
    pairs = candidates[0].pairs(blocks, size, weights)
    scores = [
        BlockScores.of(own.auc(weights), own.concordant(blocks, size, weights) / pairs)
        for own in candidates
    ]
    return len(rows), None, scores


def _of_groups(draws: Sequence[Draws]) -> tuple[int, tuple[float, ...], list[BlockScores]]:
    """Whole groups are dealt, and only rows of different groups are compared."""
    candidates = []
    for own in draws:
        assert own.rows is not None
        group, weights, totals = own.rows.grouping
        ranked = RankedRows.of(own.floats(0), own.mask(1))
        candidates.append((ranked, group, weights / totals[group], own.rows.copies))
    n = len(totals)
    if n < 2:
        return n, (), [BlockScores(ranked.auc(weights), ()) for ranked, _, weights, _ in candidates]
    size = min(n // (2 * max(round(0.5 * n**0.25), 1)), _MOST_BLOCKS)
    ranked, group, _, copies = candidates[0]
    order = shuffled_draws(
        np.bincount(group, copies * ranked.is_positive),
        [np.bincount(group, copies * ranked.marks()) for ranked, group, _, copies in candidates],
    )
    block_of = np.empty(n, np.intp)
    block_of[order] = np.arange(n) % size
    # A block has the most pairs if half of its groups are all positive and the others all negative.
    most_pairs = np.bincount(block_of) ** 2 // 4

    def between_groups(in_blocks: Floats, in_groups: Floats) -> Floats:
        return np.asarray((in_blocks - np.bincount(block_of, in_groups)) / most_pairs).clip(0, 1)

    all_pairs, scores = [], []
    for ranked, group, weights, _ in candidates:
        in_blocks, in_groups = (block_of[group], size, weights), (group, n, weights)
        all_pairs.append(between_groups(ranked.pairs(*in_blocks), ranked.pairs(*in_groups)))
        if not np.allclose(all_pairs[-1], all_pairs[0], rtol=0, atol=1e-9):
            raise InputError(_OTHER_LABELS)
        sides = map(between_groups, ranked.concordant(*in_blocks), ranked.concordant(*in_groups))
        scores.append(BlockScores.of(ranked.auc(weights), np.minimum([*sides], all_pairs[0])))
    return n, tuple(all_pairs[0].round(BlockScores.DIGITS).tolist()), scores


def shuffled_draws(positives: Mask | Rows | Floats, marks: Sequence[Rows | Floats]) -> Rows:
    """The draws in a random order, whatever the order of the file's rows and columns.

    The seed is a hash of the whole sample. One fixed seed would pair the same ranks in every
    sorted file, and so give the same error to all of them.
    """
    by_candidate = np.array(marks, np.int64)
    counts = np.asarray(positives, np.int64)
    keys = np.vstack([by_candidate[np.argsort(by_candidate @ counts, kind="stable")], counts])
    order = np.lexsort(keys)
    digest = hashlib.sha256(keys[:, order].astype("<i8").tobytes()).digest()
    # NumPy promises that RandomState's stream never changes.
    return order[np.random.RandomState(np.frombuffer(digest, "<u4")).permutation(len(order))]


def _concordant(ranks: Rows, is_positive: Mask, parts: Rows, size: int, weights: Floats) -> Floats:
    width = int(ranks.max()) + 1
    cells, position = np.unique(parts * width + ranks, return_inverse=True)
    ups, downs = (np.bincount(position, weights * side) for side in (is_positive, ~is_positive))
    part, before = cells // width, downs.cumsum() - downs
    beaten = before - before[np.searchsorted(part, part)] + downs / 2
    return np.asarray(np.bincount(part, ups * beaten, size), float)
