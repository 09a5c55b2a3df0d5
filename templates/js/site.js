// A site's index: the charts of each model's history, and the search box.
import { byId } from "./dom.js";
import { startFixedFigures } from "./figure.js";

startFixedFigures();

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
