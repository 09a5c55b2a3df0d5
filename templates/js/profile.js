// One row's curves along every feature, as small multiples.
import { valueTexts } from "./colours.js";
import { byId, fillLegend, setOptions, watchVisibility } from "./dom.js";
import { featureNames, rowName, rowOptions } from "./feature-controls.js";
import { loadFeature } from "./feature.js";
import { levelColour, multiples } from "./multiples.js";
import { change, latestOnly, state, watch } from "./state.js";
import { numberText } from "./ticks.js";
import { curvesOf, page } from "./unpack.js";

// A row is named "3" if it is the fourth drawn curve, or "p0" if it is the first row of interest.
const interestIndex = (key) => (key.startsWith("p") ? Number(key.slice(1)) : null);

export function startProfile() {
  const [first, second, allOutputs] = ["profile-row", "profile-other", "all-outputs"].map(byId);
  const options = [...page.outputs[0].profiles.map(({ name }, index) => [`p${index}`, `${name} (of interest)`]), ...rowOptions()];
  setOptions(first, options, options[0][0]);
  setOptions(second, [["", "No other row"], ...options], "");
  const showMultiples = multiples();
  let [near, due] = [false, true];

  function subjects() {
    second.disabled = Boolean(allOutputs?.checked);
    if (allOutputs?.checked) return page.outputs.map((_, output) => subject(first.value, output, true));
    return [first.value, second.value].filter(Boolean).map((key) => subject(key, state.output, false));
  }

  async function load() {
    const chosen = subjects().map((one, index) => ({ ...one, colour: levelColour(index) }));
    return { chosen, panels: await Promise.all(featureNames().map((name) => loadPanel(name, chosen))) };
  }

  function show({ chosen, panels }) {
    const { quantity, word } = page.outputs[state.output].scales[0];
    fillLegend(byId("profile-legend"), "", chosen.map(({ label, colour, prediction }) => [label, colour, numberText(prediction, 4)]));
    byId("profile-quantity").textContent = `Vertical axis: ${allOutputs?.checked ? word : quantity}`;
    showMultiples(panels);
  }

  // Ordering needs every feature unpacked, so that waits until the section is near.
  const draw = latestOnly(load, show);
  function update() {
    due = !near;
    if (near) draw();
  }

  watchVisibility(byId("profile"), "600px", (visible) => {
    near = visible;
    if (due) update();
  });
  first.addEventListener("change", () => interestIndex(first.value) === null && change({ row: Number(first.value) }));
  for (const control of [first, second, allOutputs]) control?.addEventListener("change", update);
  watch(["output"], update);
  watch(["row"], () => {
    if (state.row === null) return;
    first.value = state.row;
    update();
  });
}

function subject(key, output, byOutput) {
  const { profiles, predictions, label } = page.outputs[output];
  const interest = profiles[interestIndex(key)];
  const name = interest ? interest.name : rowName(Number(key));
  return { key, output, label: byOutput ? label : name, prediction: interest ? interest.prediction : predictions[0][key] };
}

async function loadPanel(name, chosen) {
  const texts = await valueTexts(name);
  const series = await Promise.all(
    chosen.map(async ({ key, output, colour }) => {
      const feature = await loadFeature(name, output);
      const drawn = () => ({ curve: curvesOf(feature.views[0].curves)[key], marks: feature.marks[key], own: feature.own[key], text: texts[key] });
      return { ...(feature.profiles[interestIndex(key)] ?? drawn()), colour };
    }),
  );
  return { feature: await loadFeature(name), series };
}
