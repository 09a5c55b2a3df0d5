"""
Answers questions about all the paths through an ensemble's trees.

The thresholds cut each input into *cells*, within which no tree can tell two values apart. A *box*
allows some cells of each input. It is a dict from an input to an integer with a bit for each cell,
and an input that it leaves out may be anything.

A *move* changes one feature from one value to another. It splits each tree's space into boxes over
the other inputs, each with a *step*: the leaf after the move, less the leaf before it. No row falls
if the trees' worst steps add up to no less than zero. If they add up to less, they may still never
meet in one row, which a search through the boxes settles.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from icereport.models.trees import LARGEST, Ensemble, Unreadable

Box = dict[int, int]
_Steps = list[tuple[float, Box]]  # of one tree, the worst first
_ANY_CELL = -1  # every bit is set


@dataclass
class Budget:
    """How many more nodes and boxes a search may look at. It counts work, so results repeat."""

    left: int = 1_000_000

    def spend(self, work: int) -> None:
        """Raise `Unreadable` once it is used up."""
        self.left -= work
        if self.left < 0:
            raise Unreadable("its trees combine in too many ways to search them all")


class Splits:
    """The nodes of all the trees, numbered straight through. Each array has an entry a node."""

    def __init__(self, ensemble: Ensemble, compares_float32: bool) -> None:
        self._ensemble = ensemble
        batches = ensemble.batches
        self._starts = np.cumsum([0, *(len(batch.column) for batch in batches)])
        placed = list(zip(batches, self._starts, strict=False))
        roots = np.concatenate([batch.roots + start for batch, start in placed])
        self.children = np.concatenate([batch.children + start for batch, start in placed])
        self.column = np.concatenate([batch.column for batch in batches])
        self.threshold = np.concatenate([batch.threshold for batch in batches])
        if compares_float32:
            self.threshold = _rounded_down_to_float32(self.threshold)

        # A split asks a *question*, whose answer it compares with its threshold. The answer is the
        # input, with an infinity for a missing value, or whether the input is in a set of codes.
        self._questions: list[float | np.ndarray] = []
        questions = []
        for batch in batches:
            questions.append(batch.input_index + len(self._questions))
            self._questions += [*batch.numeric_missing.tolist(), *batch.sets]
        self.question = np.concatenate(questions)

        self.parent = np.full(len(self.column), -1)
        self.root = np.arange(len(self.column))
        self._levels = []  # the splits at each depth; pruning can leave others that no path reaches
        nodes = roots
        while len(splits := nodes[self.column[nodes] >= 0]):
            self._levels.append(splits)
            nodes = self.children[splits].ravel()
            self.parent[nodes] = np.repeat(splits, 2)
            self.root[nodes] = self.root[self.parent[nodes]]
        self._splits = np.concatenate([np.empty(0, np.intp), *self._levels])
        self._cells: dict[int, np.ndarray] = {}
        self._sides: dict[int, tuple[int, int]] = {}

    # Which inputs the trees read, and which meet on a path

    def of_margins(self, margins: tuple[int, ...]) -> np.ndarray:
        """The splits in the trees that add to any of these margins, the shallowest first."""
        counts = []
        for batch in self._ensemble.batches:
            own = range(batch.first_output, batch.first_output + len(batch.values))
            counts.append(not set(own).isdisjoint(margins))
        return self._splits[np.repeat(counts, np.diff(self._starts))[self._splits]]

    def ancestry(self, splits: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield splits with their parents, then with their grandparents, and so on."""
        above = self.parent[splits]
        while (has_one := above >= 0).any():
            splits, above = splits[has_one], above[has_one]
            yield splits, above
            above = self.parent[above]

    def meetings(self, splits: np.ndarray) -> set[tuple[int, int]]:
        """The input of each of these splits, paired with that of each split above it."""
        inputs, ranks = np.unique(self.column, return_inverse=True)
        meet = np.zeros((len(inputs), len(inputs)), dtype=bool)
        for below, above in self.ancestry(splits):
            meet[ranks[below], ranks[above]] = True
        return set(map(tuple, inputs[np.argwhere(meet)].tolist()))

    def most_inputs_on_a_path(self) -> int:
        """The largest number of different inputs that one path reads."""
        counts = np.zeros(len(self.column), dtype=np.intp)
        is_new = np.ones(len(self.column), dtype=bool)
        for below, above in self.ancestry(self._splits):
            is_new[below] &= self.column[below] != self.column[above]
        for splits in self._levels:
            counts[self.children[splits]] = (counts[splits] + is_new[splits])[:, None]
        return int(counts.max())

    # Cells and boxes

    def on(self, inputs: np.ndarray | int) -> np.ndarray:
        """The splits that read any of these inputs."""
        return self._splits[np.isin(self.column[self._splits], inputs)]

    def is_categorical(self, position: int) -> bool:
        """Whether the trees take an input's values for codes."""
        return bool(self._sets_on(position))

    def cells(self, position: int) -> np.ndarray:
        """A value in each cell of an input, rising. A number is its cell's last. NaN comes last."""
        if position not in self._cells:
            splits = self.on(position)
            sets = self._sets_on(position)
            if not sets:
                values = np.unique(np.append(self.threshold[splits], LARGEST))
            elif len(sets) == len(np.unique(self.question[splits])):
                values = np.arange(max(map(len, sets)) - 1.0)  # the last stands for any other code
            else:
                raise Unreadable("its trees read a column both as a number and as a category")
            self._cells[position] = np.append(values, np.nan)
        return self._cells[position]

    def allows(self, position: int, bits: int, values: np.ndarray) -> np.ndarray:
        """Whether each value of an input is in one of the cells that `bits` marks."""
        cells = self.cells(position)
        if self.is_categorical(position):
            indices = _code_indices(values, len(cells))
        else:
            indices = np.searchsorted(cells, np.clip(values, -LARGEST, LARGEST))
        packed = np.frombuffer(bits.to_bytes(len(cells) // 8 + 1, "little"), dtype=np.uint8)
        return np.unpackbits(packed, bitorder="little").astype(bool)[indices]

    def box_of(self, node: int) -> Box:
        """The rows that reach a node."""
        box: Box = {}
        while (parent := int(self.parent[node])) >= 0:
            side = self.sides(parent)[int(self.children[parent, 1] == node)]
            position = int(self.column[parent])
            box[position] = box.get(position, _ANY_CELL) & side
            node = parent
        return box

    def sides(self, split: int) -> tuple[int, int]:
        """The cells of a split's input that go left, and those that go right."""
        if split not in self._sides:
            cells = self.cells(int(self.column[split]))
            goes_right = self.answers(self.question[split], cells) > self.threshold[split]
            right = int.from_bytes(np.packbits(goes_right, bitorder="little").tobytes(), "little")
            self._sides[split] = (((1 << len(cells)) - 1) ^ right, right)
        return self._sides[split]

    def answers(self, question: int, values: np.ndarray) -> np.ndarray:
        """What a split compares with its threshold, for these values of its input."""
        asked = self._questions[question]
        if isinstance(asked, float):
            return np.where(np.isnan(values), asked, values.clip(-LARGEST, LARGEST))
        return asked[_code_indices(values, len(asked))].astype(np.float64)

    def _sets_on(self, position: int) -> list[np.ndarray]:
        return self._sets_by_input.get(position, [])

    @cached_property
    def _sets_by_input(self) -> dict[int, list[np.ndarray]]:
        sets = defaultdict(list)
        questions, first = np.unique(self.question[self._splits], return_index=True)
        for question, position in zip(questions, self.column[self._splits[first]], strict=True):
            asked = self._questions[question]
            if not isinstance(asked, float):
                sets[int(position)].append(asked)
        return sets

    # Leaves

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """What each leaf adds to the sum `weights @ margins`, but for a positive factor."""
        parts = []
        for batch in self._ensemble.batches:
            own = weights[batch.first_output : batch.first_output + len(batch.values)]
            parts.append(own @ batch.values)
        return np.sign(self._ensemble.gain) * np.concatenate(parts)

    def extremes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest score among the leaves below each node."""
        least, greatest = scores.copy(), scores.copy()
        for splits in reversed(self._levels):
            least[splits] = least[self.children[splits]].min(axis=1)
            greatest[splits] = greatest[self.children[splits]].max(axis=1)
        return least, greatest


class FallSearch:
    """Finds where a weighted sum of margins falls, as one feature's inputs make some moves."""

    def __init__(
        self,
        splits: Splits,
        weights: np.ndarray,
        inputs: np.ndarray,
        before: np.ndarray,
        after: np.ndarray,
    ) -> None:
        """`before` and `after` are (inputs, moves): the values of the feature's `inputs`."""
        self._splits = splits
        self._scores = splits.scores(weights)
        self._own = splits.on(inputs)
        self._threshold = splits.threshold[self._own]
        questions, first, self._question = np.unique(
            splits.question[self._own], return_index=True, return_inverse=True
        )
        rows = np.searchsorted(inputs, splits.column[self._own[first]])
        self._before = np.empty((len(questions), before.shape[1]))
        self._after = np.empty_like(self._before)
        for index, (question, row) in enumerate(zip(questions, rows, strict=True)):
            self._before[index] = splits.answers(question, before[row])
            self._after[index] = splits.answers(question, after[row])

        # A move takes a row across a split. That cannot lower it if every leaf on the side that it
        # comes to is at least every leaf on the side that it left.
        least, greatest = splits.extremes(self._scores)
        left, right = splits.children[self._own].T
        self._may_fall_rightwards = least[right] < greatest[left]
        self._may_fall_leftwards = least[left] < greatest[right]

    @property
    def is_needless(self) -> bool:
        """Whether no single split can lower a row, as in most models with a constraint."""
        rightwards = np.any(self._after > self._before, axis=1)[self._question]
        leftwards = np.any(self._after < self._before, axis=1)[self._question]
        may_fall = (rightwards & self._may_fall_rightwards) | (leftwards & self._may_fall_leftwards)
        return not may_fall.any()

    def finds_a_fall(self, budget: Budget) -> bool:
        """Whether some values of the other inputs make the sum fall."""
        return not self.is_needless and next(self.boxes(budget), None) is not None

    def boxes(self, budget: Budget) -> Iterator[Box]:
        """Yield boxes whose rows all fall in some move. If there is none, no row ever falls."""
        for move in range(self._before.shape[1]):
            budget.spend(1 + len(self._own) // 100)
            was_right = self._before[self._question, move] > self._threshold
            is_right = self._after[self._question, move] > self._threshold
            crossed = was_right != is_right
            may_fall = np.where(is_right, self._may_fall_rightwards, self._may_fall_leftwards)
            roots = self._splits.root[self._own]
            suspects = np.unique(roots[crossed & may_fall])
            if not len(suspects):
                continue
            walk = _Walk(self._splits, self._scores, self._own, was_right, is_right, budget)
            trees = [walk.steps(root) for root in suspects.tolist()]
            if all(steps[0][0] >= 0 for steps in trees):
                continue
            # The other trees never fall, but they may make up for these.
            trees += [walk.steps(root) for root in np.setdiff1d(roots[crossed], suspects).tolist()]
            yield from _falling_boxes(trees, budget)


class _Walk:
    """Follows a row down a tree before and after one move, for all rows at once."""

    def __init__(
        self,
        splits: Splits,
        scores: np.ndarray,
        own: np.ndarray,
        was_right: np.ndarray,
        is_right: np.ndarray,
        budget: Budget,
    ) -> None:
        self._splits = splits
        self._scores = scores
        self._budget = budget
        self._child_before = self._children(own, was_right)
        self._child_after = self._children(own, is_right)
        # Below any other node, the row reaches the same leaf before and after.
        crossed = own[was_right != is_right]
        self._may_part = set(crossed.tolist())
        for _, above in splits.ancestry(crossed):
            self._may_part.update(above.tolist())

    def _children(self, own: np.ndarray, goes_right: np.ndarray) -> dict[int, int]:
        children = self._splits.children[own, goes_right.astype(np.intp)]
        return dict(zip(own.tolist(), children.tolist(), strict=True))

    def steps(self, root: int) -> _Steps:
        """Boxes that between them hold every row once, each with its step in this tree."""
        column = self._splits.column
        found: _Steps = []
        waiting: list[tuple[int, int, Box]] = [(root, root, {})]
        while waiting:
            self._budget.spend(1)
            before, after, box = waiting.pop()
            if before == after and before not in self._may_part:
                found.append((0.0, box))
            elif before in self._child_before or after in self._child_after:
                before = self._child_before.get(before, before)
                waiting.append((before, self._child_after.get(after, after), box))
            elif before == after:
                waiting += [(child, child, part) for child, part in self._divided(before, box)]
            elif column[before] >= 0:
                waiting += [(child, after, part) for child, part in self._divided(before, box)]
            elif column[after] >= 0:
                waiting += [(before, child, part) for child, part in self._divided(after, box)]
            else:
                found.append((float(self._scores[after] - self._scores[before]), box))
        return sorted(found, key=lambda step_and_box: step_and_box[0])

    def _divided(self, split: int, box: Box) -> Iterator[tuple[int, Box]]:
        """Each child of a split that some of the box reaches, with that part of the box."""
        position = self._splits.column.item(split)
        allowed = box.get(position, _ANY_CELL)
        for index, side in enumerate(self._splits.sides(split)):
            if allowed & side:
                yield self._splits.children.item(split, index), {**box, position: allowed & side}


def _falling_boxes(trees: list[_Steps], budget: Budget) -> Iterator[Box]:
    """Choose a box of each tree, depth first, while the steps could still add up to a fall."""
    waiting: list[tuple[Box, Box, float, list[_Steps]]] = [({}, {}, 0.0, trees)]
    while waiting:
        box, chosen, settled, trees = waiting.pop()
        budget.spend(sum(map(len, trees)))
        narrowed = {
            position: box.get(position, _ANY_CELL) & chosen[position] for position in chosen
        }
        box = box | narrowed
        unsettled = []
        for steps in trees:
            steps = [(step, other) for step, other in steps if _meet(narrowed, other)]
            if steps[0][0] == steps[-1][0]:
                settled += steps[0][0]
            else:
                unsettled.append(steps)
        if settled + sum(steps[0][0] for steps in unsettled) >= 0:
            continue
        if not unsettled:
            yield box
            continue
        widest, *rest = sorted(unsettled, key=lambda steps: steps[0][0] - steps[-1][0])
        waiting += [(box, other, settled + step, rest) for step, other in reversed(widest)]


def _meet(first: Box, second: Box) -> bool:
    return all(bits & second.get(position, _ANY_CELL) for position, bits in first.items())


def _code_indices(values: np.ndarray, count: int) -> np.ndarray:
    """Where values stand among `count` entries: each code, then any other, then missing."""
    other = count - 2
    indices = np.where((values >= 0) & (values < other), values, other).astype(np.intp)
    return np.where(np.isnan(values), other + 1, indices)


def _rounded_down_to_float32(thresholds: np.ndarray) -> np.ndarray:
    """This sends every float32 the same way as before, and leaves no cell that holds none."""
    with np.errstate(over="ignore"):
        rounded = thresholds.astype(np.float32)
    rounded = np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    return np.where(np.abs(thresholds) < np.finfo(np.float32).max, rounded, thresholds)
