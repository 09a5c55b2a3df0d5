// The section that shows one feature: its words, its charts, their controls and colours, and the row
// that is highlighted. It opens as the feature's sentence has it: on its scale, in its groups' colours.
import { bindControl, choose, expectKnown } from "./address.js";
import {
  byId, element, fillFacts, fillLegend, link, sentence, setOptions, showControl, showVerdict,
} from "./dom.js";
import { Figure, withValues } from "./figure.js";
import { extentOf } from "./multiples.js";
import { predictionText } from "./numbers.js";
import { chosenScale, currentFeature, currentOutput, scaleOptions } from "./outputs.js";
import { allowPointing } from "./pointing.js";
import { drawnRows, rowIndex } from "./rows.js";
import { latestOnly, state, watch } from "./state.js";
import { page, unpack } from "./unpack.js";

const HINTS = {
  ice: page.rows ? "each line is one row" : "each line is the mean of five or more rows",
  cice: "a fan is an interaction",
  dice: "each line’s slope",
};
const VIEWS = ["ice", "cice", "dice"];
const CHOICES = [
  "output", "feature", "view", "scale", "colour", "split", "anchor", "spacing", "limits", "hide", "ale",
];

export function startFeature() {
  const figures = {};
  for (const key of [...VIEWS, "subgroups", "clusters", "observed"]) {
    // One chart is drawn at once, wherever the reader is, so that it is ready when they get there.
    figures[key] = new Figure(byId(`${key}-figure`), { eager: key === "ice" });
  }
  const segmentFigures = page.segments.map(() => {
    const root = element("figure");
    root.dataset.test = "segment-curves";
    return new Figure(byId("explanation").insertBefore(root, figures.observed.root));
  });
  let shown = null;
  let shownRow = -1;
  let hovered = -1;

  function light() {
    if (!shown || !page.rows) return;
    byId("row").value = drawnRows[rowIndex(state.row)]?.key ?? "";
    const row = hovered >= 0 ? hovered : rowIndex(state.row);
    for (const view of VIEWS) figures[view].main.light(row);
    showReadout(row, shown);
  }

  function hover(row) {
    if (row === hovered) return;
    hovered = row;
    light();
  }

  async function load() {
    const feature = await unpack(currentFeature().data);
    return { feature, colours: await loadColours(feature) };
  }

  function show(loaded) {
    shown = loaded;
    shownRow = rowIndex(state.row);
    const { feature, colours } = loaded;
    const plots = feature.views[scaleOf(feature)];
    showWords(feature, colours);
    updateControls(feature, colours);
    showViews(figures, feature, colours);
    figures.subgroups.show(groupsPlot(plots.subgroups, feature));
    figures.clusters.show(groupsPlot(plots.clusters, feature));
    figures.observed.show(feature.observed);
    segmentFigures.forEach((figure, index) => figure.show(groupsPlot(plots.segments[index], feature)));
    light();
  }

  startControls();
  for (const view of VIEWS) {
    const { root, main } = figures[view];
    if (page.rows) allowPointing(figures[view], hover);
    root.querySelector(".enlarge").addEventListener("click", () => {
      choose({ view, section: "curves" });
      main.container.focus({ preventScroll: true }); // the button is about to be hidden
    });
  }
  expectKnown("view", "view", (view) => VIEWS.includes(view));
  watch(CHOICES, latestOnly(load, show));
  watch(["row"], () => {
    const mustRedraw = shown && (isExtreme(rowIndex(state.row)) || isExtreme(shownRow));
    if (mustRedraw) show(shown);
    else light();
  });
}

// The rows with the highest and lowest predictions would bias a chart, so one is drawn only if chosen.
const isExtreme = (row) => row >= page.firstExtreme;

// The chosen view is large, and the others are small beside it.
function showViews(figures, feature, colours) {
  const plots = new Map(VIEWS.map((view) => [view, curvesPlot(feature, view, colours)]));
  const large = plots.get(state.view) ? state.view : "ice";
  for (const view of VIEWS) {
    figures[view].root.classList.toggle("large", view === large);
    figures[view].main.container.tabIndex = view === large && page.rows ? 0 : -1;
  }
  // Charts are drawn in turn, so the large one goes first.
  figures[large].show(plots.get(large));
  for (const view of VIEWS.filter((one) => one !== large)) {
    figures[view].show(smallPlot(plots.get(view)));
  }
}

function showWords(feature, colours) {
  const { dice, facts } = feature.views[scaleOf(feature)];
  const notes = feature.notes.map((note) => element("li", "", ...sentence(note)));
  byId("feature-name").textContent = feature.name;
  showVerdict(byId("feature-verdict"), feature.verdict);
  byId("feature-lead").replaceChildren(...sentence(feature.lead));
  byId("feature-support").replaceChildren(...sentence(feature.support ?? []));
  byId("feature-notes").replaceChildren(...notes);
  fillFacts(byId("feature-facts"), facts);
  fillLegend(byId("colour-legend"), colours.name, colours.legend);
  byId("ale-key").hidden = !(state.ale && feature.views[scaleOf(feature)].ice.data.ale);
  byId("region-key").hidden = !(state.view === "dice" && dice?.data.shading.length);
}

function showReadout(row, { feature, colours }) {
  const readout = byId("readout");
  readout.classList.toggle("active", row >= 0);
  if (row < 0) {
    readout.textContent = "Point at a line, tap it, or use the arrow keys, to follow its row.";
    return;
  }
  const parts = [];
  if (feature.own?.[row] !== undefined) parts.push(`${feature.name} = ${feature.own[row]}`);
  if (colours.texts?.[row] !== undefined && colours.name !== feature.name) {
    parts.push(`${colours.name} = ${colours.texts[row]}`);
  }
  parts.push(...predictionParts(row, scaleOf(feature)));
  const { curve, far } = feature.views[scaleOf(feature)].cice.data.rows[row];
  if (far && !isExtreme(row)) parts.push("too far from the other rows to draw here");
  if (curve.every((height) => height === null)) parts.push("it has no curve here");

  const { name, key } = drawnRows[row];
  readout.replaceChildren(element("b", "", name), ...parts.map((part) => ` · ${part}`));
  if (byId("profile") && row === rowIndex(state.row)) {
    readout.append(" · ", link(`#profile&row=${encodeURIComponent(key)}`, "See all its features"));
  }
}

// A row's prediction on the scale in view, and on the response scale too if that is another.
function predictionParts(row, inView) {
  const { scales, predictions } = currentOutput();
  const parts = [];
  for (const [index, scale] of scales.entries()) {
    if (predictions[index] && (index === inView || scale.isResponse)) {
      parts.push(`${scale.unnamedQuantity} ${predictionText(predictions[index][row], scale)}`);
    }
  }
  return parts;
}

// The plots, with the reader's choices applied

// The index of the scale that a view is on. Unless the reader chooses one, the curves are on the
// sentence's. The other views stay on the report's, where alone a fan is an interaction.
function scaleOf(feature, view) {
  if (chosenScale() >= 0) return Math.min(chosenScale(), feature.views.length - 1);
  return view === "ice" ? feature.claimedScale : 0;
}

// The index of the grid point that curves are centred on.
function anchorOf(feature) {
  const chosen = feature.points.indexOf(state.anchor);
  return chosen >= 0 ? chosen : feature.anchor;
}

// `view` is "ice", "cice" or "dice". A nominal feature has no "dice".
function curvesPlot(feature, view, colours) {
  // ALE is known only on the report's scale.
  const index = state.ale && chosenScale() < 0 ? 0 : scaleOf(feature, view);
  const plain = feature.views[index][view];
  if (!plain) return null;
  const scale = currentOutput().scales[index];
  const rows = plain.data.rows?.map((one) => ({ ...one, colour: colourOfRow(colours, one.row) }));
  // The groups' averages are in their own colours, which would clash with any others.
  const clashes = plain.data.series && rows && colours.key !== "sentence";
  const unmarked = clashes ? { series: [], points: [], texts: [] } : {};
  const plot = {
    ...plain,
    hint: rows && hintOf(view, index),
    data: { ...plain.data, rows, ...unmarked },
    legend: rows ? [] : plain.legend, // or else it stands above the charts
    shows: [...plain.shows, ...(colours.shows ?? [])],
  };
  const chosen = {
    hideExtrapolated: state.hide,
    showAle: state.ale,
    // Slopes have another unit for each feature, so the scale has no shared extent for them.
    alsoCover: (state.limits === "shared" && scale[view]) || null,
  };
  return withChosenExtreme(spaced(centred(withValues(plot, chosen), feature), feature));
}

function withChosenExtreme(plot) {
  const row = rowIndex(state.row);
  if (!isExtreme(row)) return plot;
  const line = { ...plot.data.rows[row], far: false, hidden: false };
  const level = line.curve[plot.values.anchor] ?? 0;
  const heights = line.curve.filter(Number.isFinite).map((height) => height - level);
  const extent = extentOf([...plot.values.extent, ...heights]);
  return withValues({ ...plot, data: { ...plot.data, rows: plot.data.rows.with(row, line) } }, { extent });
}

function hintOf(view, index) {
  const { scales } = currentOutput();
  if (view === "ice" || scales.length === 1) return HINTS[view];
  // On the other scale, the curves of a feature that does not interact fan out too.
  const hint = view === "cice" && index > 0 ? "each line’s change" : HINTS[view];
  return `${hint}, in ${scales[index].word}`;
}

// A plot without the parts that a small chart has no room for.
function smallPlot(plot) {
  if (!plot) return null;
  const caption = plot.caption.replace(/; right: [^;]*$/, "");
  const small = { ...plot, caption, strip: null, data: { ...plot.data, texts: [] } };
  return withValues(small, { secondAxis: null, labelCutOff: false, right: 14 });
}

function groupsPlot(plot, feature) {
  return plot && spaced(centred(plot, feature), feature);
}

function centred(plot, feature) {
  if (!plot.values.extentByAnchor) return plot;
  const anchor = anchorOf(feature);
  const caption = plot.caption.split(page.anchorMark).join(feature.points[anchor]);
  return withValues({ ...plot, caption }, { anchor, extent: plot.values.extentByAnchor[anchor] });
}

function spaced(plot, { spacing }) {
  if (!spacing || !state.spacing || state.spacing === spacing.usual) return plot;
  const { layout } = spacing.other;
  let { strip } = plot;
  if (strip?.data.bars) strip = spacing.other;
  else if (strip) strip = { ...strip, layout };
  return { ...plot, layout, strip };
}

// The colours

const columnKey = (name) => `by:${name}`;
const segmentKey = (name) => `segment:${name}`;

// Each choice has a `key` for the address, a `text` for the menu, and packed `data` or `groups`.
function colourChoices(feature) {
  const output = currentOutput();
  const choices = [{ key: "none", text: "Nothing" }, ...feature.groupColours];
  if (!page.rows) return choices;
  for (const { name, data } of page.segments) {
    choices.push({ key: segmentKey(name), text: `${name} (segment)`, data });
  }
  choices.push({ key: "prediction", text: "The prediction", data: output.predictionColours });
  if (output.targetColours) {
    const text = `The target (${output.targetName})`;
    choices.push({ key: "target", text, data: output.targetColours });
  }
  for (const { name, data } of page.columns) {
    const text = name === feature.partner ? `${name} (partner)` : name;
    choices.push({ key: columnKey(name), text, data });
  }
  return choices;
}

// Resolves to { key, name, legend, codes, shows, texts, canSplit }. A row's code is its place in the legend.
async function loadColours(feature) {
  const choices = colourChoices(feature);
  const wanted = [state.colour, ...usualColours(feature), "none"];
  const { key, data, groups } = wanted.map((one) => choices.find(({ key }) => key === one)).find(Boolean);
  if (groups) return { key, ...groups };
  if (!data) return { key, legend: [] };
  const { name, graded, split, texts } = await unpack(data);
  const colouring = state.split && split ? split : graded;
  return { key, name, ...colouring, texts: key === "prediction" ? [] : texts, canSplit: Boolean(split) };
}

// Keys to try in turn: what the report was told to colour by, the sentence's groups, the partner.
function usualColours({ name, partner }) {
  const told = page.colourBy === name ? null : page.colourBy;
  const keys = told === null ? [] : [columnKey(told), segmentKey(told)];
  if (told === "prediction") keys.push("prediction");
  if (told === currentOutput().targetName) keys.push("target");
  return [...keys, "sentence", ...(partner === null ? [] : [columnKey(partner)])];
}

function colourOfRow({ legend, codes }, row) {
  if (!codes) return "curve";
  return legend[codes[row]]?.[1] ?? "other";
}

// The controls

function startControls() {
  for (const key of ["feature", "colour", "split", "anchor", "spacing", "limits", "scale", "hide", "ale"]) {
    bindControl(byId(key), key);
  }
  if (page.rows) {
    setOptions(byId("row"), [["", "No row"], ...drawnRows.map(({ key, name }) => [key, name])], "");
    bindControl(byId("row"), "row");
  }
  byId("previous-feature").addEventListener("click", () => stepFeature(-1));
  byId("next-feature").addEventListener("click", () => stepFeature(1));
}

function updateControls(feature, colours) {
  const names = currentOutput().features.map(({ name }, index) => [name, `${index + 1}. ${name}`]);
  setOptions(byId("feature"), names, feature.name);
  const choices = colourChoices(feature).map(({ key, text }) => [key, text]);
  setOptions(byId("colour"), choices, colours.key);
  const points = feature.points.map((label) => [label, label]);
  setOptions(byId("anchor"), points, feature.points[anchorOf(feature)]);
  const scales = scaleOptions();
  const mixed = feature.claimedScale ? [["", "As in the sentence"]] : [];
  setOptions(byId("scale"), [...mixed, ...scales], (scales[chosenScale()] ?? mixed[0] ?? scales[0])[0]);
  byId("spacing").value = state.spacing || (feature.spacing?.usual ?? "value");

  showControl(byId("scale"), scales.length > 1);
  showControl(byId("colour"), choices.length > 1);
  showControl(byId("split"), colours.canSplit);
  showControl(byId("spacing"), feature.spacing);
  showControl(byId("ale"), feature.views[scaleOf(feature)].ice.data.ale);
}

function stepFeature(move) {
  const { features } = currentOutput();
  const index = (features.indexOf(currentFeature()) + move) % features.length;
  choose({ feature: features.at(index).name, section: "curves" });
}
