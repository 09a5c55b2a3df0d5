// The switch between classes or outputs.
import { byId } from "./dom.js";
import { state, watch } from "./state.js";

export function startOutputs(choose) {
  byId("output")?.addEventListener("change", (event) => choose(Number(event.target.value)));
  watch(["output"], () => {
    byId("output").value = state.output;
    for (const part of document.querySelectorAll("[data-output]")) {
      part.classList.toggle("other-output", Number(part.dataset.output) !== state.output);
    }
  });
}
