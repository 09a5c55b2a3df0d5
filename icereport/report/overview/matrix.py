"""Lays out the matrix of pairs, and says what each kind of cell in it means."""

from dataclasses import dataclass, replace
from urllib.parse import quote

from icereport.report.ranking import aligned
from icereport.report.words.verdicts import VERDICT_MEANINGS
from icereport.results.audit import OutputResult
from icereport.results.evidence import Evidence, Verdict

_MOST_FEATURES = 8

# Each kind of cell: how its number is written, and what it means.
_KINDS = {
    "plotted": ("{}", "measured; it has a plot"),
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
    plot: int | None = None  # the index of its two-way plot
    evidence: Evidence | None = None


@dataclass(frozen=True)
class KeyEntry:
    """One kind of cell, with the text of such a cell as an example."""

    kind: str
    example: str
    meaning: str


@dataclass(frozen=True)
class Matrix:
    """The features of the strongest pairs, and the cells below the diagonal by (row, column)."""

    names: list[str]
    cells: dict[tuple[int, int], MatrixCell]
    key: list[KeyEntry]


def matrix(result: OutputResult) -> Matrix:
    """The matrix for one output. Its key has only the kinds of cell that occur."""
    known = _known_cells(result)
    in_order = [pair.names for pair in result.pairs]
    in_order += [(one.feature, one.partner) for one in result.pair_estimates if one.strength]
    names = list(dict.fromkeys(name for pair in in_order for name in pair))[:_MOST_FEATURES]

    cells = {}
    for row, row_name in enumerate(names):
        for column, column_name in enumerate(names[:row]):
            pair = frozenset((row_name, column_name))
            cells[row, column] = known.get(pair) or _unmeasured_cell(result, pair)

    examples = {cell.kind: cell.text for cell in reversed(cells.values())}
    key = [
        KeyEntry(kind, examples[kind], meaning)
        for kind, (_, meaning) in _KINDS.items()
        if kind in examples
    ]
    verdicts = {cell.evidence.verdict for cell in cells.values() if cell.evidence}
    for verdict, sign in _SIGNS.items():
        if verdict in verdicts:
            meaning = VERDICT_MEANINGS[verdict].lower().removesuffix(".")
            key.append(KeyEntry("sign", sign, f"{verdict}: {meaning}"))
    return Matrix(names, {at: _signed(cell) for at, cell in cells.items()}, key)


def pair_link(feature: str, partner: str) -> str:
    """The fragment of the page that shows a pair's plot."""
    return f"#pair={quote(feature, safe='')}*{quote(partner, safe='')}"


def _signed(cell: MatrixCell) -> MatrixCell:
    if cell.evidence is None:
        return cell
    return replace(cell, text=f"{cell.text} {_SIGNS[cell.evidence.verdict]}")


def _known_cells(result: OutputResult) -> dict[frozenset[str], MatrixCell]:
    figures: dict[frozenset[str], tuple[str, float]] = {}
    for one in result.pair_estimates:
        kind: str = one.source
        if kind == "screen" and not one.strength:
            kind = "none seen"
        figures[frozenset((one.feature, one.partner))] = (kind, one.strength)
    plots = {frozenset(pair.names): index for index, pair in enumerate(result.pairs)}
    for names, index in plots.items():
        figures[names] = ("plotted", result.pairs[index].strength)

    measured = {names: size for names, (kind, size) in figures.items() if _is_measured(kind)}
    strongest = max(measured.values(), default=0) or 1
    numbers = aligned([size for _, size in figures.values()], 2)
    cells = {}
    for (names, (kind, _)), number in zip(figures.items(), numbers, strict=True):
        plot = plots.get(names)
        cells[names] = MatrixCell(
            kind,
            text=_KINDS[kind][0].format(number),
            depth=round(measured.get(names, 0) / strongest, 2),
            plot=plot,
            evidence=None if plot is None else result.pairs[plot].evidence,
        )
    return cells


def _is_measured(kind: str) -> bool:
    return kind in ("plotted", "two-way")


def _unmeasured_cell(result: OutputResult, names: frozenset[str]) -> MatrixCell:
    swept = [result.by_name[name] for name in names if name in result.by_name]
    kind = "unknown"
    if any(feature.scores.is_additive for feature in swept):
        kind = "parallel"
    return MatrixCell(kind, _KINDS[kind][0])
