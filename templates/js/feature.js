// The section that shows one feature.
import { loadColours, valueTexts } from "./colours.js";
import { byId, element, fillLegend, sentence, watchVisibility } from "./dom.js";
import { rowName, startControls, updateControls } from "./feature-controls.js";
import { Panel } from "./feature-panel.js";
import { scenes } from "./feature-scenes.js";
import { groupsView } from "./groups.js";
import { markOpened } from "./memory.js";
import { latestOnly, state, watch } from "./state.js";
import { numberText } from "./ticks.js";
import { page, unpack } from "./unpack.js";

const GLANCE_MS = 700;

export function loadFeature(name, output = state.output) {
  return unpack(page.outputs[output].features.find((feature) => feature.name === name).data);
}

export function startFeature(openFeature) {
  // One chart is drawn at once, wherever the reader is, so that the compiler is warm when they get there.
  const panels = ["ice", "cice", "dice"].map((key) => [key, new Panel(byId(`${key}-figure`), { eager: key === "ice" })]);
  const groupViews = ["subgroups", "clusters"].map((key) => groupsView(byId(`${key}-figure`), key));
  let shown = null;

  function light() {
    if (!shown) return;
    const row = state.hovered ?? state.row;
    panels.forEach(([, panel]) => panel.light(row));
    byId("row").value = state.row ?? "";
    showReadout(row, shown);
  }

  function show(loaded) {
    shown = loaded;
    const { feature, colours } = loaded;
    const drawn = scenes(feature, colours);
    showWords(feature, colours, drawn);
    updateControls(feature, colours);
    panels.forEach(([key, panel]) => panel.show(drawn[key]));
    groupViews.forEach((view) => view(feature));
    light();
  }

  async function load() {
    const feature = await loadFeature(state.feature);
    return { feature, colours: await loadColours(feature), own: await valueTexts(feature.name) };
  }

  startControls(openFeature);
  watch(["output", "feature", "colour", "split", "anchor", "spacing", "limits", "scale", "hide", "ale"], latestOnly(load, show));
  watch(["row", "hovered"], light);
  noticeGlances();
}

function showWords(feature, colours, drawn) {
  byId("feature-name").textContent = feature.name;
  byId("feature-lead").replaceChildren(...sentence(feature.lead));
  byId("feature-notes").replaceChildren(...feature.notes.map((note) => element("li", "", ...sentence(note))));
  const facts = feature.facts.flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)]);
  byId("feature-facts").replaceChildren(...facts);
  byId("feature-facts").parentElement.classList.toggle("bare", !feature.subgroups.length && !feature.clusters.length);
  fillLegend(byId("colour-legend"), colours.name, colours.legend);
  byId("ale-key").hidden = !drawn.ice.ale;
  byId("region-key").hidden = !drawn.dice?.shade.length;
}

function showReadout(row, { feature, colours, own }) {
  const readout = byId("readout");
  readout.classList.toggle("active", row !== null);
  if (row === null) return readout.replaceChildren("Point at a curve, or choose one, to follow its row through the charts.");
  const { predictions, scales } = page.outputs[state.output];
  const parts = [];
  if (own) parts.push(`${feature.name} = ${own[row]}`);
  if (colours.texts && colours.name !== feature.name) parts.push(`${colours.name} = ${colours.texts[row]}`);
  const scale = Math.min(state.scale, scales.length - 1);
  if (predictions[scale]) parts.push(`${scales[scale].quantity}: ${numberText(predictions[scale][row], 4)}`);
  readout.replaceChildren(element("b", "", rowName(row)), ...parts.map((part) => ` · ${part}`));
  if (page.rows && row === state.row) {
    const link = Object.assign(element("a", "", "See all its features"), { href: "#profile" });
    readout.append(" · ", link);
  }
}

// The first feature is on the page without being asked for. Scrolling past it is not a look; pausing on it is.
function noticeGlances() {
  let timer;
  watchVisibility(byId("cice-figure"), "-15%", (visible) => {
    clearTimeout(timer);
    if (visible) timer = setTimeout(() => markOpened(state.feature), GLANCE_MS);
  });
}
