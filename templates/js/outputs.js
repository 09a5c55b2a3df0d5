// The switch between a model's classes or outputs.
import { bindControl, expectKnown } from "./address.js";
import { byId } from "./dom.js";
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

export function startOutputs() {
  const labels = page.outputs.map(({ label }) => label);
  const names = () => currentOutput().features.map(({ name }) => name);
  expectKnown("output", "class or output", () => labels, "It shows the first.");
  expectKnown("feature", "curves for a feature", names, "It shows the first feature.");
  if (labels.length === 1) return;

  const parts = document.querySelectorAll("[data-output]");
  for (const part of parts) nameOutputInLinks(part, labels[part.dataset.output]);
  bindControl(byId("output"), "output");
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
