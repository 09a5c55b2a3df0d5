"""Makes the matrix of pairs, and says what each kind of cell in it means."""

from dataclasses import dataclass

from icereport.report.charts.axes import AxisLayout, text_width, wrapped
from icereport.report.charts.plot import Plot, Record, given_axis, text_at
from icereport.report.words.sentence import aligned, pair_link
from icereport.results.audit import OutputResult
from icereport.results.evidence import Verdict

_MOST_FEATURES = 7
_CELL_HEIGHT, _NARROWEST_CELL = 38, 40  # pixels
_NAME_ROOM = 70  # to the right of the cells

# Each kind of cell: how its number is written, and what it means.
_KINDS = {
    "two-way": ("{}", "measured"),
    "screen": ("({})", "only screened; the screen’s figure is about one to two times the strength"),
    "partners": ("≈{}", "estimated from the one-way curves, and perhaps many times too low"),
    "none seen": ("0", "screened, and no interaction was seen"),
    "parallel": ("–", "one of the two has parallel curves, so they do not interact"),
    "unknown": ("", "not looked at, which does not mean that there is no interaction"),
}
_SIGNS: dict[Verdict, str] = {"confirmed": "✓", "contradicted": "✕", "undecided": "?"}


@dataclass(frozen=True)
class MatrixCell:
    """What is known of one pair."""

    kind: str
    text: str
    depth: float = 0.0  # of its tint, from 0 to 1; only a measurement has any
    verdict: Verdict | None = None


def matrix_plot(result: OutputResult) -> Plot:
    """The cells below the diagonal. Each name stands on it, at the end of its row and column."""
    names, cells = matrix_cells(result)
    count = max(len(names), 1)
    plotted = {frozenset(pair.names) for pair in result.pairs}
    data: dict[str, list[Record]] = {"boxes": [], "texts": []}
    for (row, column), cell in cells.items():
        link = {}
        if frozenset((names[column], names[row])) in plotted:
            link["link"] = pair_link(names[column], names[row])
        box = {"x": (column + 0.02) / count, "x2": (column + 0.98) / count}
        box |= {"y": count - row - 0.97, "y2": count - row - 0.03}
        tint = {"colour": "curve", "opacity": round(0.07 + 0.5 * cell.depth, 2)}
        data["boxes"].append(box | tint | link)
        lines = [cell.text, _SIGNS[cell.verdict]] if cell.verdict else [cell.text]
        colour = "ink" if cell.kind == "two-way" else "muted"
        text = text_at((column + 0.5) / count, count - row - 0.5, lines, colour, "center")
        data["texts"].append(text | link)

    for row, name in enumerate(names):
        lines = wrapped(name, _NAME_ROOM + _NARROWEST_CELL * (count - row))
        data["texts"].append(text_at(row / count, count - row - 0.5, lines, "ink", "left", dx=5))
    overhangs = [
        text_width([name]) + 8 - _NARROWEST_CELL * (count - row) for row, name in enumerate(names)
    ]
    right = round(min(max([0.0, *overhangs]), _NAME_ROOM + 8))
    return Plot(
        "diagram",
        AxisLayout([], [], []),
        data=data,
        values=given_axis([0, count], [], []) | {"left": 0, "right": right, "baseline": False},
        title="Strength of pairs",
        caption=f"in {result.output.quantity()}",
        notes=_key(list(cells.values())),
        height=_CELL_HEIGHT * count,
    )


def matrix_cells(result: OutputResult) -> tuple[list[str], dict[tuple[int, int], MatrixCell]]:
    """The features of the strongest pairs, and the cells below the diagonal by (row, column)."""
    known = _known_cells(result)
    in_order = [pair.names for pair in result.pairs]
    in_order += [(one.feature, one.partner) for one in result.pair_estimates if one.strength]
    names = list(dict.fromkeys(name for pair in in_order for name in pair))[:_MOST_FEATURES]

    cells = {}
    for row, row_name in enumerate(names):
        for column, column_name in enumerate(names[:row]):
            pair = frozenset((row_name, column_name))
            cells[row, column] = known.get(pair) or _unmeasured_cell(result, pair)
    return names, cells


def _key(cells: list[MatrixCell]) -> list[str]:
    """A line on each kind of cell that occurs, with the text of such a cell as an example."""
    examples = {cell.kind: cell.text for cell in reversed(cells)}
    key = [
        f"{examples[kind] or 'Blank'}: {meaning}"
        for kind, (_, meaning) in _KINDS.items()
        if kind in examples
    ]
    verdicts = {cell.verdict for cell in cells}
    signs = [f"{sign} {verdict}" for verdict, sign in _SIGNS.items() if verdict in verdicts]
    return [*key, ", ".join(signs)] if signs else key


def _known_cells(result: OutputResult) -> dict[frozenset[str], MatrixCell]:
    figures: dict[frozenset[str], tuple[str, float]] = {}
    for one in result.pair_estimates:
        kind: str = one.source
        if kind == "screen" and not one.strength:
            kind = "none seen"
        figures[frozenset((one.feature, one.partner))] = (kind, one.strength)
    verdicts = {}
    for pair in result.pairs:
        figures[frozenset(pair.names)] = ("two-way", pair.strength)
        if pair.evidence is not None:
            verdicts[frozenset(pair.names)] = pair.evidence.verdict

    measured = {names: size for names, (kind, size) in figures.items() if kind == "two-way"}
    strongest = max(measured.values(), default=0) or 1
    numbers = aligned([size for _, size in figures.values()], 2)
    cells = {}
    for (names, (kind, _)), number in zip(figures.items(), numbers, strict=True):
        cells[names] = MatrixCell(
            kind,
            text=_KINDS[kind][0].format(number),
            depth=round(measured.get(names, 0) / strongest, 2),
            verdict=verdicts.get(names),
        )
    return cells


def _unmeasured_cell(result: OutputResult, names: frozenset[str]) -> MatrixCell:
    swept = [result.by_name[name] for name in names if name in result.by_name]
    kind = "unknown"
    if any(feature.scores.is_additive for feature in swept):
        kind = "parallel"
    return MatrixCell(kind, _KINDS[kind][0])
