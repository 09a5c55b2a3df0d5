// The class or output in view, its feature and its scale.
import { choose, expectKnown, sectionOf } from "./address.js";
import { byId, capitalised } from "./dom.js";
import { state, watch } from "./state.js";
import { page } from "./unpack.js";

export function currentOutput() {
  return page.outputs.find(({ label }) => label === state.output) ?? page.outputs[0];
}

// The chosen feature's entry in an output, or else the first one's.
export function currentFeature() {
  const { features } = currentOutput();
  return features.find(({ name }) => name === state.feature) ?? features[0];
}

// The index of the scale that the reader chose: 0 for the report's own, 1 for the other, or -1.
export const chosenScale = () => currentOutput().scales.findIndex(({ word }) => word === state.scale);

// The options of a menu of scales.
export const scaleOptions = () => currentOutput().scales.map(({ word }) => [word, capitalised(word)]);

export function startOutputs() {
  const labels = page.outputs.map(({ label }) => label);
  const isFeature = (wanted) => currentOutput().features.some(({ name }) => name === wanted);
  expectKnown("output", "class or output", (label) => labels.includes(label), "It shows the first.");
  expectKnown("feature", "curves for a feature", isFeature, "It shows the first feature.");
  if (labels.length === 1) return;

  const parts = document.querySelectorAll("[data-output]");
  for (const part of parts) nameOutputInLinks(part, labels[part.dataset.output]);
  byId("output").addEventListener("change", ({ target }) => {
    // Each output has its own leading feature, so the one in view is named, to keep it there.
    const { anchor, colour } = state;
    const kept = { feature: currentFeature()?.name ?? "", anchor, colour };
    choose({ ...kept, output: target.value, section: sectionOf(target) });
  });
  watch(["output"], () => {
    const index = page.outputs.indexOf(currentOutput());
    byId("output").selectedIndex = index;
    for (const part of parts) {
      part.classList.toggle("other-output", Number(part.dataset.output) !== index);
    }
  });
}

// A link then leads to the same view when it is copied, or opened in a new tab.
function nameOutputInLinks(part, label) {
  for (const anchor of part.querySelectorAll('a[href^="#"]:not([href*="output="])')) {
    const address = anchor.getAttribute("href");
    anchor.setAttribute("href", `${address}&output=${encodeURIComponent(label)}`);
  }
}
