// The search box of a site's index.
import { byId } from "./dom.js";

const models = [...document.querySelectorAll(".model")];
const wholeCount = byId("count").textContent;

byId("search").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  for (const model of models) {
    const text = `${model.textContent} ${model.dataset.features}`.toLowerCase();
    model.hidden = !words.every((word) => text.includes(word));
  }
  const shown = models.filter((model) => !model.hidden).length;
  byId("count").textContent = shown < models.length ? `${shown} of ${wholeCount}` : wholeCount;
});
