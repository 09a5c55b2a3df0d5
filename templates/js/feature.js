// The section that shows one feature: its words, its charts, and the row that is highlighted.
import { choose, expectKnown } from "./address.js";
import { loadColours } from "./colours.js";
import { byId, element, fillFacts, fillLegend, link, sentence, showVerdict } from "./dom.js";
import { startControls, updateControls } from "./feature-controls.js";
import { curvesPlot, groupsPlot, smallPlot } from "./feature-plots.js";
import { Figure } from "./figure.js";
import { markWhenSeen } from "./memory.js";
import { predictionText } from "./numbers.js";
import { currentFeature, currentOutput } from "./outputs.js";
import { allowPointing } from "./pointing.js";
import { drawnRows, rowIndex, scaleIndex } from "./rows.js";
import { latestOnly, state, watch } from "./state.js";
import { page, unpack } from "./unpack.js";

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
  let hovered = -1;

  function light() {
    if (!shown) return;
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
    const { feature, colours } = loaded;
    const plots = feature.views[scaleIndex()];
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
    allowPointing(figures[view], hover);
    root.querySelector(".enlarge").addEventListener("click", () => {
      choose({ view, section: "curves" });
      main.container.focus({ preventScroll: true }); // the button is about to be hidden
    });
  }
  for (const { main } of [...Object.values(figures), ...segmentFigures]) {
    markWhenSeen(main.container, () => [currentFeature().name]);
  }
  expectKnown("view", "view", () => VIEWS);
  watch(CHOICES, latestOnly(load, show));
  watch(["row"], light);
}

// The chosen view is large, and the others are small beside it.
function showViews(figures, feature, colours) {
  const plots = new Map(VIEWS.map((view) => [view, curvesPlot(feature, view, colours)]));
  const large = plots.get(state.view) ? state.view : "ice";
  for (const view of VIEWS) {
    figures[view].root.classList.toggle("large", view === large);
    figures[view].main.container.tabIndex = view === large ? 0 : -1;
  }
  // Charts are drawn in turn, so the large one goes first.
  figures[large].show(plots.get(large));
  for (const view of VIEWS.filter((one) => one !== large)) {
    figures[view].show(smallPlot(plots.get(view)));
  }
}

function showWords(feature, colours) {
  const { ice, dice, facts } = feature.views[scaleIndex()];
  const notes = feature.notes.map((note) => element("li", "", ...sentence(note)));
  byId("feature-name").textContent = feature.name;
  showVerdict(byId("feature-verdict"), feature.verdict);
  byId("feature-lead").replaceChildren(...sentence(feature.lead));
  byId("feature-support").replaceChildren(...sentence(feature.support ?? []));
  byId("feature-notes").replaceChildren(...notes);
  fillFacts(byId("feature-facts"), facts);
  fillLegend(byId("colour-legend"), colours.name, colours.legend);
  byId("ale-key").hidden = !(state.ale && ice.data.ale);
  byId("region-key").hidden = !dice?.data.shading.length;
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
  parts.push(...predictionParts(row));
  const { curve, far } = feature.views[scaleIndex()].cice.data.rows[row];
  if (far) parts.push("too far from the other rows to draw here");
  if (curve.every((height) => height === null)) parts.push("it has no curve here");

  const { name, key } = drawnRows[row];
  readout.replaceChildren(element("b", "", name), ...parts.map((part) => ` · ${part}`));
  if (byId("profile") && key === state.row) {
    readout.append(" · ", link(`#profile&row=${encodeURIComponent(key)}`, "See all its features"));
  }
}

// A row's prediction on the scale in view, and on the response scale too if that is another.
function predictionParts(row) {
  const { scales, predictions } = currentOutput();
  const parts = [];
  for (const [index, scale] of scales.entries()) {
    if (predictions[index] && (index === scaleIndex() || scale.isResponse)) {
      parts.push(`${scale.unnamedQuantity} ${predictionText(predictions[index][row], scale)}`);
    }
  }
  return parts;
}
