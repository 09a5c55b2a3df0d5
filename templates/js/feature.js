// The section that shows one feature: its words, its charts, and the row that is highlighted.
import { loadColours } from "./colours.js";
import { byId, element, fillLegend, link, sentence } from "./dom.js";
import { startControls, updateControls } from "./feature-controls.js";
import { curvesPlot, groupsPlot } from "./feature-plots.js";
import { Figure } from "./figure.js";
import { markWhenSeen } from "./memory.js";
import { predictionText } from "./numbers.js";
import { currentFeature, currentOutput } from "./outputs.js";
import { allowPointing } from "./pointing.js";
import { currentScale, drawnRows, rowIndex, scaleIndex } from "./rows.js";
import { latestOnly, state, watch } from "./state.js";
import { page, unpack } from "./unpack.js";

const VIEWS = ["ice", "cice", "dice"];
const GROUPS = ["subgroups", "clusters"];
const CHOICES = ["output", "feature", "scale", "colour", "split", "anchor", "spacing", "limits", "hide", "ale"];

export function startFeature() {
  // One chart is drawn at once, wherever the reader is, so that it is ready when they get there.
  const figures = {};
  for (const key of [...VIEWS, ...GROUPS]) {
    figures[key] = new Figure(byId(`${key}-figure`), { eager: key === "ice" });
    markWhenSeen(figures[key].main.container, () => [currentFeature().name]);
  }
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
    showWords(feature, colours);
    updateControls(feature, colours);
    for (const view of VIEWS) figures[view].show(curvesPlot(feature, view, colours));
    for (const key of GROUPS) figures[key].show(groupsPlot(feature, key));
    light();
  }

  startControls();
  for (const view of VIEWS) allowPointing(figures[view], hover);
  watch(CHOICES, latestOnly(load, show));
  watch(["row"], light);
}

function showWords(feature, colours) {
  const { ice, dice, facts } = feature.views[scaleIndex()];
  const notes = feature.notes.map((note) => element("li", "", ...sentence(note)));
  const terms = facts.flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)]);
  byId("feature-name").textContent = feature.name;
  byId("feature-lead").replaceChildren(...sentence(feature.lead));
  byId("feature-notes").replaceChildren(...notes);
  byId("feature-facts").replaceChildren(...terms);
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
  if (feature.own) parts.push(`${feature.name} = ${feature.own[row]}`);
  if (colours.texts?.[row] !== undefined && colours.name !== feature.name) {
    parts.push(`${colours.name} = ${colours.texts[row]}`);
  }
  const predictions = currentOutput().predictions[scaleIndex()];
  const scale = currentScale();
  if (predictions) parts.push(`${scale.quantity}: ${predictionText(predictions[row], scale)}`);

  const { name, key } = drawnRows[row];
  readout.replaceChildren(element("b", "", name), ...parts.map((part) => ` · ${part}`));
  if (page.rows && key === state.row) {
    readout.append(" · ", link(`#profile&row=${encodeURIComponent(key)}`, "See all its features"));
  }
}
