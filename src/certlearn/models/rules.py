"""Rules: one small tree in the user's own words, and the code that its certificate pays for."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from decimal import Context, Decimal
from fractions import Fraction

import msgspec
import numpy as np

from certlearn.models.arrays import Floats
from certlearn.tables.columns import Rows

MOST_DEPTH = 24
# The code is part of the stored format: certificates are recomputed with these numbers.
_ROOT_SPLITS, _FRESH_COLUMNS, _UNLISTED = 0.9, 8, 0.05


class Menu(msgspec.Struct, frozen=True, omit_defaults=True):
    """The questions that may be asked of one raw feature, fixed by the pilot rows."""

    feature: int
    # The feature's share of the prior.
    weight: float
    # Whether a question may send missing values either way; otherwise they answer no.
    gaps: bool
    # Ascending. None is above every number, so it asks only whether there is one.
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
        coarsest = Decimal(repr(high - low)).adjusted()
        last_digit = int(Decimal(repr(threshold)).normalize(Context(28)).as_tuple().exponent)
        decimals = max(coarsest - last_digit, 0) if threshold else 0
        width = Fraction(repr(high)) - Fraction(repr(low))
        multiples = width // Fraction(10) ** (coarsest - decimals) + 1
        return math.log((len(edges) - 1) * 2 ** (decimals + 1) * multiples) - math.log(_UNLISTED)

    def set_nats(self, size: int) -> float:
        """The cost of naming `size` categories: the smaller side, and of two halves the first."""
        total = len(self.levels) + self.gaps
        if not 1 <= size <= total // 2:
            return math.inf
        sizes = size * sum(1 / r for r in range(1, total // 2 + 1))
        return math.log(sizes * (math.comb(total, size) // (1 + (2 * size == total))))


class Answer(msgspec.Struct, frozen=True, tag="answer"):
    """`counts` has, for each class, the counted rows that end here."""

    prediction: str
    counts: tuple[int, ...]

    @classmethod
    def of(cls, classes: Rows, labels: tuple[str, ...]) -> "Answer":
        counts = np.bincount(classes, minlength=len(labels))
        return cls(labels[counts.argmax()], tuple(counts.tolist()))


class Question(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag="question"):
    """Is the number `at_most` this, or the category `among` these? `missing` answers for a gap."""

    column: str
    at_most: float | None = None
    among: tuple[str, ...] = ()
    missing: bool = False
    yes: "Answer | Question"
    no: "Answer | Question"


Node = Answer | Question


class Rules(msgspec.Struct, frozen=True, tag="rules"):
    """`menus` has the columns that the tree asks about."""

    labels: tuple[str, ...]
    tree: Node
    menus: dict[str, Menu]

    def scores(self, features: Floats) -> Floats:
        """Each class's share of the rows at the leaf; with two classes, the second one's."""
        shares = np.empty((len(features), len(self.labels)))
        for answer, rows in self.routes(self.tree, features, np.arange(len(features))):
            counts = np.array(answer.counts) + 1 / len(self.labels)
            shares[rows] = counts / counts.sum()
        return shares if len(self.labels) > 2 else shares[:, -1:]

    def nats(self) -> float:
        """−ln of the tree's prior probability, which sums to at most 1 over all trees.

        The prior writes a tree down from the root. A coin says whether a node asks. A column is
        drawn by its weight and by how often it was drawn before. A threshold is drawn by its weight
        among those that the questions above leave open, or else is spelled out. Twin answers
        differ.
        """
        uses = Counter[str]()

        def written(node: Node, spans: dict[str, tuple[int, int]], asks: float = 0.5) -> float:
            if isinstance(node, Answer):
                return math.log(len(self.labels) / (1 - asks))
            name, menu = node.column, self.menus[node.column]
            chance = (uses[name] + _FRESH_COLUMNS * menu.weight) / (uses.total() + _FRESH_COLUMNS)
            uses[name] += 1
            nats, yes, no = -math.log(asks * chance), spans, spans
            if menu.levels:
                nats += menu.set_nats(len(node.among) + node.missing)
            else:
                weights, threshold = menu.threshold_weights, node.at_most
                low, high = spans.get(name, (0, len(weights)))
                if threshold in menu.thresholds:
                    if not low <= (place := menu.thresholds.index(threshold)) < high:
                        return math.inf
                    nats += math.log(sum(weights[low:high]) / weights[place] / (1 - _UNLISTED))
                    sides = (low, place), (place + 1, high)
                elif threshold is not None:
                    place = bisect_left(menu.edges[1:-1], threshold)
                    nats += menu.unlisted_nats(threshold)
                    sides = (low, place), (place, high)
                else:
                    return math.inf
                nats += math.log(1 + menu.gaps)
                # With gaps, any threshold may still serve to part the missing values from the rest.
                if not menu.gaps:
                    yes, no = spans | {name: sides[0]}, spans | {name: sides[1]}
            if isinstance(node.yes, Answer) and isinstance(node.no, Answer):
                if node.yes.prediction == node.no.prediction:
                    return math.inf
                nats += math.log1p(-1 / len(self.labels))
            return nats + written(node.yes, yes) + written(node.no, no)

        # Rounded up, so that every machine gets the same number.
        nats = written(self.tree, {}, _ROOT_SPLITS)
        return math.ceil(nats * 1e6 + 0.01) / 1e6 if nats < math.inf else nats

    def nodes(self) -> Iterator[tuple[Node, int]]:
        """Every node with its depth, each question before its yes side and then its no side."""
        stack = [(self.tree, 0)]
        while stack:
            node, depth = stack.pop()
            yield node, depth
            if isinstance(node, Question):
                stack += [(node.no, depth + 1), (node.yes, depth + 1)]

    def check(self, n_features: int, n_outputs: int) -> None:
        if n_outputs != (len(self.labels) if len(self.labels) > 2 else 1):
            raise ValueError("the rules have other classes than the model")
        menus = self.menus.values()
        if sum(menu.weight for menu in menus) > 1 + 1e-12 or not all(
            0 <= menu.feature < n_features
            and len(menu.thresholds) == len(menu.threshold_weights)
            and all(0 < weight <= 1 for weight in (menu.weight, *menu.threshold_weights))
            for menu in menus
        ):
            raise ValueError("the rules' menus are no prior over the model's columns")
        if not all(depth <= MOST_DEPTH and self._allows(node) for node, depth in self.nodes()):
            raise ValueError("a rule is not on the menu")
        if self.nats() == math.inf:
            raise ValueError("a rule is outside the code")

    def _allows(self, node: Node) -> bool:
        if isinstance(node, Answer):
            counts = node.counts
            fits = len(counts) == len(self.labels) and all(0 <= count < 2**40 for count in counts)
            return fits and node.prediction == self.labels[counts.index(max(counts))]
        menu = self.menus[node.column]
        if node.missing > menu.gaps:
            return False
        if not menu.levels:
            return not node.among
        is_half = 2 * (len(node.among) + node.missing) == len(menu.levels) + menu.gaps
        named = set(node.among) & set(menu.levels)
        return len(named) == len(node.among) and (not is_half or menu.levels[0] in named)

    def routes(self, node: Node, features: Floats, rows: Rows) -> Iterator[tuple[Answer, Rows]]:
        if isinstance(node, Answer):
            yield node, rows
            return
        yes, no = self.parted(node, features, rows)
        yield from self.routes(node.yes, features, yes)
        yield from self.routes(node.no, features, no)

    def parted(self, question: Question, features: Floats, rows: Rows) -> tuple[Rows, Rows]:
        """The rows that answer yes, and the others."""
        menu = self.menus[question.column]
        cells = features[rows, menu.feature]
        if menu.levels:
            yes = np.isin(cells, [menu.levels.index(level) for level in question.among])
        else:
            yes = cells <= (math.inf if question.at_most is None else question.at_most)
        yes |= np.isnan(cells) & question.missing
        return rows[yes], rows[~yes]
