// The controls beside a feature's charts.
import { bindControl, choose } from "./address.js";
import { colourChoices } from "./colours.js";
import { byId, capitalised, setOptions, showControl } from "./dom.js";
import { anchorOf } from "./feature-plots.js";
import { currentFeature, currentOutput } from "./outputs.js";
import { drawnRows, scaleIndex } from "./rows.js";
import { page } from "./unpack.js";

const CONTROLS = ["feature", "colour", "split", "anchor", "spacing", "limits", "scale", "hide", "ale", "row"];

export function startControls() {
  const rows = drawnRows.map(({ key, name }) => [key, name]);
  setOptions(byId("row"), [["", "No row"], ...rows], "");
  for (const key of CONTROLS) bindControl(byId(key), key);
  byId("previous-feature").addEventListener("click", () => stepFeature(-1));
  byId("next-feature").addEventListener("click", () => stepFeature(1));
}

export function updateControls(feature, colours) {
  const { features } = currentOutput();
  const names = features.map(({ name }, index) => [name, `${index + 1}. ${name}`]);
  setOptions(byId("feature"), names, feature.name);
  setOptions(byId("colour"), colourChoices(feature).map(({ key, text }) => [key, text]), colours.key);
  const points = feature.points.map((label) => [label, label]);
  setOptions(byId("anchor"), points, feature.points[anchorOf(feature)]);
  setScaleOptions(byId("scale"), scaleIndex());

  showControl(byId("colour"), page.columns.length > 0);
  showControl(byId("split"), colours.canSplit);
  showControl(byId("spacing"), feature.byQuantile);
  showControl(byId("ale"), feature.views[scaleIndex()].ice.data.ale);
}

export function setScaleOptions(select, chosen) {
  const { scales } = currentOutput();
  setOptions(select, scales.map(({ word }) => [word, capitalised(word)]), scales[chosen].word);
  showControl(select, scales.length > 1);
}

function stepFeature(move) {
  const { features } = currentOutput();
  const index = (features.indexOf(currentFeature()) + move) % features.length;
  choose({ feature: features.at(index).name, section: "curves" });
}
