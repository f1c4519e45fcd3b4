"""Local search for the tree with the least errors + price × nats."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certlearn.hypotheses.examples import Mask
from certlearn.learn.rules.splits import UNSEARCHED, SplitFinder
from certlearn.models.arrays import Floats
from certlearn.models.rules import MOST_DEPTH
from certlearn.tables.columns import Rows

# What a call costs beyond its cells, in the units of `TreeGrower.work`: a nanosecond or less each.
_CALL = 15_000


class BinSplit(NamedTuple):
    """The bins of a column that answer yes, and the split's place in the table of costs."""

    column: int
    passing: Mask
    option: int


class SearchNode(NamedTuple):
    """A tree and its loss. A leaf has no `split` and no `children`."""

    loss: float
    label: int
    split: BinSplit | None = None
    children: tuple["SearchNode", ...] = ()


@dataclass
class TreeGrower:
    """`costs` is the nats of each split, and `price` the errors that a nat is worth."""

    finder: SplitFinder
    classes: Rows
    n_classes: int
    costs: Floats
    price: float
    # Effort is counted, not timed, so that every machine finds the same tree.
    budget: float
    work: float = 0

    def grow(self, rows: Rows, depth: int = 0) -> SearchNode:
        """Split greedily on entropy, and prune on the way back."""
        leaf_price = self._leaf_price
        # With fewer errors than the cheapest split and its leaf cost, a node would end as a leaf.
        least = leaf_price + self.price * max(self.costs.min(initial=np.inf), 1)
        nodes, passing = self.finder.greedy(
            rows, self.classes, self.costs, MOST_DEPTH - depth, least
        )
        subtrees: dict[int, SearchNode] = {}
        for at, fields in reversed(list(enumerate(nodes.tolist()))):
            start, stop, _, label, errors, column, option, yes = fields
            node = SearchNode(errors + leaf_price, label)
            self.work += _leaf_work(stop - start)
            if column != UNSEARCHED:
                self.work += self._search_work(stop - start)
            if column >= 0:
                self.work += _partition_work(stop - start)
                split = BinSplit(column, passing[at], option)
                node = self._joined(node, split, subtrees.pop(yes), subtrees.pop(yes + 1))
            subtrees[at] = node
        return subtrees[0]

    def refit(self, node: SearchNode, rows: Rows, depth: int = 0) -> SearchNode:
        """The same splits on these rows, with new labels, pruned."""
        leaf = self._leaf(rows)
        if node.split is None or self._is_settled(leaf, depth):
            return leaf
        pairs = zip(node.children, self.partition(node.split, rows), strict=True)
        children = [(self.refit(child, part, depth + 1), len(part)) for child, part in pairs]
        (yes, n_yes), (no, n_no) = children
        return self._joined(leaf, node.split, yes, no) if n_yes and n_no else yes if n_yes else no

    def improve(self, node: SearchNode, rows: Rows, width: int, depth: int = 0) -> SearchNode:
        """From the root down, swap each subtree for the best of a few alternatives.

        These are its own children; itself under the split that best sends each row to a child that
        gets it right; and greedy trees under each of the `width` most promising splits.
        """
        leaf = self._leaf(rows)
        if self._is_settled(leaf, depth) or self.work > self.budget:
            return node
        alternatives = [node, *(self.refit(child, rows, depth) for child in node.children)]
        for split in self._reroutings(node, rows):
            for children in (node.children, node.children[::-1]):
                alternatives.append(self.refit(SearchNode(0, 0, split, children), rows, depth))
        if width:
            classes = self.classes[rows]
            for split in self._best_splits(rows, classes, width) + self._best_splits(
                rows, classes, 1, errors=True
            ):
                if self.work <= self.budget:
                    grown = (self.grow(child, depth + 1) for child in self.partition(split, rows))
                    alternatives.append(self._joined(leaf, split, *grown))
        best = min(alternatives, key=lambda alternative: alternative.loss)
        if best.split is None:
            return best
        pairs = zip(best.children, self.partition(best.split, rows), strict=True)
        improved = (self.improve(child, part, width, depth + 1) for child, part in pairs)
        return self._joined(leaf, best.split, *improved)

    def partition(self, split: BinSplit, rows: Rows) -> tuple[Rows, Rows]:
        self.work += _partition_work(len(rows))
        yes = split.passing.take(self.finder.bins[split.column].take(rows))
        return rows.compress(yes), rows.compress(~yes)

    def _reroutings(self, node: SearchNode, rows: Rows) -> list[BinSplit]:
        if node.split is None:
            return []
        right = np.zeros((2, len(self.classes)), bool)
        for child, marks in zip(node.children, right, strict=True):
            self._mark_right(child, rows, marks)
        contested = rows[right[0, rows] != right[1, rows]]
        return (
            self._best_splits(contested, right[0, contested].astype(np.intp), 1, errors=True)
            if len(contested)
            else []
        )

    def _mark_right(self, node: SearchNode, rows: Rows, marks: Mask) -> None:
        if node.split is None:
            marks[rows] = self.classes[rows] == node.label
        elif len(rows):
            for child, part in zip(node.children, self.partition(node.split, rows), strict=True):
                self._mark_right(child, part, marks)

    def _search_work(self, n_rows: int) -> float:
        return 2 * _CALL + 1.5 * len(self.costs) * n_rows + self.costs.size * self.n_classes

    def _best_splits(
        self, rows: Rows, classes: Rows, most: int, *, errors: bool = False
    ) -> list[BinSplit]:
        self.work += self._search_work(len(rows))
        costs = self.costs * self.price if errors else self.costs
        gains, passing, options = self.finder.best(rows, classes, costs, by_errors=errors)
        columns = np.argsort(-gains, kind="stable")[:most].tolist()
        return [BinSplit(j, passing[j].copy(), options[j]) for j in columns if gains[j] > -math.inf]

    def _leaf(self, rows: Rows) -> SearchNode:
        self.work += _leaf_work(len(rows))
        counts = np.bincount(self.classes.take(rows), minlength=1)
        label = int(counts.argmax())
        return SearchNode(len(rows) - int(counts[label]) + self._leaf_price, label)

    @property
    def _leaf_price(self) -> float:
        return self.price * math.log(2 * self.n_classes)

    def _is_settled(self, leaf: SearchNode, depth: int) -> bool:
        """Whether mending every error would not pay for one more leaf and a cheap split."""
        return depth >= MOST_DEPTH or leaf.loss <= 2 * self._leaf_price + self.price

    def _joined(
        self, leaf: SearchNode, split: BinSplit, yes: SearchNode, no: SearchNode
    ) -> SearchNode:
        loss = (
            yes.loss + no.loss + self.price * (math.log(2) + self.costs[split.column, split.option])
        )
        if yes.split is None and no.split is None:
            if yes.label == no.label:
                return leaf
            loss += self.price * math.log1p(-1 / self.n_classes)
        return SearchNode(loss, leaf.label, split, (yes, no)) if loss < leaf.loss else leaf


def _leaf_work(n_rows: int) -> float:
    return _CALL / 3 + 3 * n_rows


def _partition_work(n_rows: int) -> float:
    return _CALL / 3 + 6 * n_rows
