"""Rules: one small tree in the user's own words, and the code that its certificate pays for."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache

import msgspec
import numpy as np

from certlearn.models.arrays import Floats
from certlearn.tables.columns import Rows

MOST_DEPTH = 24
# The code is part of the stored format: certificates are recomputed with these numbers.
_ROOT_SPLITS, _FRESH_COLUMNS, _UNLISTED = 0.9, 8, 0.05


class FeaturePrior(msgspec.Struct, frozen=True, omit_defaults=True):
    """The prior over the splits of one raw feature, fixed by the pilot rows."""

    feature: int
    # The feature's share of the prior.
    weight: float
    # Whether a split may send missing values either way; otherwise they go to `no`.
    gaps: bool
    # Ascending. None is above every number, so it splits off only the missing values.
    thresholds: tuple[float | None, ...] = ()
    threshold_weights: tuple[float, ...] = ()
    # The pilot's least and greatest number.
    extent: tuple[float, float] = (0, 0)
    levels: tuple[str, ...] = ()
    # Whether the numbers are seconds since 1970.
    moments: bool = False

    @property
    def edges(self) -> list[float]:
        return [self.extent[0], *(t for t in self.thresholds if t is not None), self.extent[1]]

    def unlisted_nats(self, threshold: float) -> float:
        """The cost of any other threshold: the edges around it, its decimals, and their digits."""
        edges = self.edges
        above = bisect_left(edges, threshold, 1, len(edges) - 1)
        low, high = edges[above - 1 : above + 1]
        if not (low < threshold < high and high - low < math.inf):
            return math.inf
        return math.log((len(edges) - 1) * _decimal_odds(low, high, threshold)) - math.log(
            _UNLISTED
        )

    def set_nats(self, size: int) -> float:
        """The cost of naming `size` categories: the smaller side, and of two halves the first."""
        total = len(self.levels) + self.gaps
        if not 1 <= size <= total // 2:
            return math.inf
        sizes = size * sum(1 / r for r in range(1, total // 2 + 1))
        return math.log(sizes * (math.comb(total, size) // (1 + (2 * size == total))))


class LeafNode(msgspec.Struct, frozen=True, tag="answer"):
    """`counts` has, for each class, the counted rows that end here."""

    prediction: str
    counts: tuple[int, ...]

    @classmethod
    def of(cls, classes: Rows, labels: tuple[str, ...]) -> "LeafNode":
        counts = np.bincount(classes, minlength=len(labels))
        return cls(labels[counts.argmax()], tuple(counts.tolist()))


class SplitNode(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag="question"):
    """Is the number `at_most` this, or the category `among` these? `missing` is for no value."""

    column: str
    at_most: float | None = None
    among: tuple[str, ...] = ()
    missing: bool = False
    yes: "LeafNode | SplitNode"
    no: "LeafNode | SplitNode"


Node = LeafNode | SplitNode


class Rules(msgspec.Struct, frozen=True, tag="rules"):
    """`priors` has the columns that the tree splits on."""

    labels: tuple[str, ...]
    tree: Node
    priors: dict[str, FeaturePrior] = msgspec.field(name="menus")

    def scores(self, features: Floats) -> Floats:
        """Each class's share of the rows at the leaf; with two classes, the second one's."""
        probabilities = np.empty((len(features), len(self.labels)))
        for leaf, rows in self.routes(self.tree, features, np.arange(len(features))):
            counts = np.array(leaf.counts) + 1 / len(self.labels)
            probabilities[rows] = counts / counts.sum()
        return probabilities if len(self.labels) > 2 else probabilities[:, -1:]

    def nats(self) -> float:
        """−ln of the tree's prior probability, which sums to at most 1 over all trees.

        The prior writes a tree down from the root. A coin says whether a node splits. A column is
        drawn by its weight and by how often it was drawn before. A threshold is drawn by its weight
        among those that the splits above leave open, or else is spelled out. Sibling leaves
        differ.
        """
        uses = Counter[str]()

        def code_length(
            node: Node, spans: dict[str, tuple[int, int]], split_chance: float = 0.5
        ) -> float:
            if isinstance(node, LeafNode):
                return math.log(len(self.labels) / (1 - split_chance))
            name, prior = node.column, self.priors[node.column]
            chance = (uses[name] + _FRESH_COLUMNS * prior.weight) / (uses.total() + _FRESH_COLUMNS)
            uses[name] += 1
            nats, yes, no = -math.log(split_chance * chance), spans, spans
            if prior.levels:
                nats += prior.set_nats(len(node.among) + node.missing)
            else:
                weights, threshold = prior.threshold_weights, node.at_most
                low, high = spans.get(name, (0, len(weights)))
                if threshold in prior.thresholds:
                    if not low <= (place := prior.thresholds.index(threshold)) < high:
                        return math.inf
                    nats += math.log(sum(weights[low:high]) / weights[place] / (1 - _UNLISTED))
                    sides = (low, place), (place + 1, high)
                elif threshold is not None:
                    place = bisect_left(prior.edges[1:-1], threshold)
                    nats += prior.unlisted_nats(threshold)
                    sides = (low, place), (place, high)
                else:
                    return math.inf
                nats += math.log(1 + prior.gaps)
                # With gaps, any threshold may still serve to part the missing values from the rest.
                if not prior.gaps:
                    yes, no = spans | {name: sides[0]}, spans | {name: sides[1]}
            if isinstance(node.yes, LeafNode) and isinstance(node.no, LeafNode):
                if node.yes.prediction == node.no.prediction:
                    return math.inf
                nats += math.log1p(-1 / len(self.labels))
            return nats + code_length(node.yes, yes) + code_length(node.no, no)

        # Rounded up, so that every machine gets the same number.
        nats = code_length(self.tree, {}, _ROOT_SPLITS)
        return math.ceil(nats * 1e6 + 0.01) / 1e6 if nats < math.inf else nats

    def nodes(self) -> Iterator[tuple[Node, int]]:
        """Every node with its depth, each split before its yes side and then its no side."""
        stack = [(self.tree, 0)]
        while stack:
            node, depth = stack.pop()
            yield node, depth
            if isinstance(node, SplitNode):
                stack += [(node.no, depth + 1), (node.yes, depth + 1)]

    def check(self, n_features: int, n_outputs: int) -> None:
        if n_outputs != (len(self.labels) if len(self.labels) > 2 else 1):
            raise ValueError("the rules have other classes than the model")
        priors = self.priors.values()
        if sum(prior.weight for prior in priors) > 1 + 1e-12 or not all(
            0 <= prior.feature < n_features
            and len(prior.thresholds) == len(prior.threshold_weights)
            and all(0 < weight <= 1 for weight in (prior.weight, *prior.threshold_weights))
            for prior in priors
        ):
            raise ValueError("the rules' weights are no prior over the model's columns")
        if not all(depth <= MOST_DEPTH and self._allows(node) for node, depth in self.nodes()):
            raise ValueError("a rule is outside the prior")
        if self.nats() == math.inf:
            raise ValueError("a rule is outside the code")

    def _allows(self, node: Node) -> bool:
        if isinstance(node, LeafNode):
            counts = node.counts
            fits = len(counts) == len(self.labels) and all(0 <= count < 2**40 for count in counts)
            return fits and node.prediction == self.labels[counts.index(max(counts))]
        prior = self.priors[node.column]
        if node.missing > prior.gaps:
            return False
        if not prior.levels:
            return not node.among
        is_half = 2 * (len(node.among) + node.missing) == len(prior.levels) + prior.gaps
        named = set(node.among) & set(prior.levels)
        return len(named) == len(node.among) and (not is_half or prior.levels[0] in named)

    def routes(self, node: Node, features: Floats, rows: Rows) -> Iterator[tuple[LeafNode, Rows]]:
        if isinstance(node, LeafNode):
            yield node, rows
            return
        yes, no = self.partition(node, features, rows)
        yield from self.routes(node.yes, features, yes)
        yield from self.routes(node.no, features, no)

    def partition(self, split: SplitNode, features: Floats, rows: Rows) -> tuple[Rows, Rows]:
        """The rows that answer yes, and the others."""
        prior = self.priors[split.column]
        cells = features[rows, prior.feature]
        if prior.levels:
            yes = np.isin(cells, [prior.levels.index(level) for level in split.among])
        else:
            yes = cells <= (math.inf if split.at_most is None else split.at_most)
        yes |= np.isnan(cells) & split.missing
        return rows[yes], rows[~yes]


@lru_cache(maxsize=4096)
def _decimal_odds(low: float, high: float, threshold: float) -> int:
    """One over the threshold's weight among the decimals between two edges."""
    coarsest = Decimal(repr(high - low)).adjusted()
    last_digit = int(Decimal(repr(threshold)).normalize(Context(28)).as_tuple().exponent)
    decimals = max(coarsest - last_digit, 0) if threshold else 0
    width = Fraction(repr(high)) - Fraction(repr(low))
    return int(2 ** (decimals + 1) * (width // Fraction(10) ** (coarsest - decimals) + 1))
