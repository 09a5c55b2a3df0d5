// The controls above a feature's charts.
import { chosenColour, colourChoices } from "./colours.js";
import { byId, setOptions, showControl } from "./dom.js";
import { bindControl, state } from "./state.js";
import { page } from "./unpack.js";

export const featureNames = () => page.outputs[state.output].features.map(({ name }) => name);
export const rowName = (row) => (page.rows ? `row ${page.rows[row]}` : `curve ${row + 1}`);
export const rowOptions = () => Array.from({ length: page.drawn }, (_, row) => [row, rowName(row)]);

export function startControls(openFeature) {
  for (const key of ["colour", "spacing", "limits", "split", "hide", "ale"]) bindControl(byId(key), key);
  for (const key of ["anchor", "scale"]) bindControl(byId(key), key, Number);
  bindControl(byId("row"), "row", (value) => (value === "" ? null : Number(value)));
  setOptions(byId("row"), [["", "No row"], ...rowOptions()], "");
  const step = (move) => () => {
    const names = featureNames();
    openFeature(names.at((names.indexOf(state.feature) + move) % names.length));
  };
  byId("previous-feature").addEventListener("click", step(-1));
  byId("next-feature").addEventListener("click", step(1));
  byId("feature").addEventListener("change", (event) => openFeature(featureNames()[event.target.value]));
}

export function updateControls(feature, colours) {
  const { scales } = page.outputs[state.output];
  const names = featureNames();
  setOptions(byId("feature"), names.map((name, index) => [index, `${index + 1}. ${name}`]), names.indexOf(feature.name));
  setOptions(byId("colour"), colourChoices(feature), chosenColour(feature));
  setOptions(byId("anchor"), [...feature.points.entries()], state.anchor);
  setOptions(byId("scale"), scales.map(({ word }, index) => [index, word[0].toUpperCase() + word.slice(1)]), state.scale);
  showControl(byId("colour"), page.columns.length > 0);
  showControl(byId("split"), colours.canSplit);
  showControl(byId("spacing"), !feature.nominal);
  showControl(byId("scale"), scales.length > 1);
  showControl(byId("ale"), feature.ale && state.scale === 0);
}
