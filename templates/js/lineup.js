// The lineup quiz. Until it is answered, nothing on the page treats the real panel differently.
import { Chart } from "./chart.js";
import { fillLegend, paint, slot, watchVisibility } from "./dom.js";
import { answerTo, keepAnswer, wasOpened } from "./memory.js";
import { line } from "./records.js";
import { extent, leftRoom, numberText, padded, xAxis, yAxis } from "./ticks.js";
import { curvesOf, page, unpack } from "./unpack.js";

export function startLineups() {
  const forms = [...document.querySelectorAll("form.lineup")];
  const tabs = [...document.querySelectorAll("[data-lineup-tab]")];
  const started = new Set();

  async function choose(index) {
    forms.forEach((form, other) => (form.hidden = other !== index));
    tabs.forEach((tab, other) => tab.setAttribute("aria-pressed", other === index));
    if (started.has(index)) return;
    started.add(index);
    const lineup = await unpack(page.lineups[index]);
    drawPanels(forms[index], lineup);
    play(forms[index], lineup, `${lineup.name}:${page.lineups[index].slice(-16)}`);
  }

  tabs.forEach((tab, index) => tab.addEventListener("click", () => choose(index)));
  forms[0].hidden = false;
  watchVisibility(forms[0], "800px", (near) => near && !started.size && choose(0));
}

function drawPanels(form, lineup) {
  const { colours, rows, points, nominal, layouts } = lineup;
  const curves = curvesOf(lineup.curves);
  const y = yAxis(padded(extent(curves)), 4);
  const colourOf = (row) => paint(colours ? colours.legend[colours.codes[row]][1] : "curve");
  if (colours) fillLegend(slot(form, "legend"), lineup.colourName, colours.legend);
  form.querySelectorAll(".chart").forEach((area, panel) => {
    const own = curves.slice(panel * rows, (panel + 1) * rows);
    const data = () => ({ solid: own.flatMap((curve, row) => line(layouts.value.x, curve, points.length, row, colourOf(row))) });
    new Chart(area).show((width) => {
      const left = leftRoom(y) + 3;
      const x = xAxis(layouts.value, nominal, width - left - 10);
      const signals = { ...y, ...x.signals, lineOpacity: 0.35 };
      return { kind: "panel", data, signals, height: 100, padding: { left, right: 10, top: 4, bottom: x.room } };
    });
  });
}

function play(form, lineup, quiz) {
  const submit = form.querySelector("[type=submit]");
  const chosen = () => Number(form.querySelector("input:checked").value);

  function answer(panel) {
    keepAnswer({ quiz, panel, blind: !wasOpened(lineup.name) });
    reveal(form, lineup, answerTo(quiz));
    slot(form, "verdict").focus();
  }

  function offer() {
    submit.disabled = false;
    submit.textContent = `Answer: panel ${chosen() + 1}`;
  }

  form.addEventListener("change", offer);
  if (form.querySelector("input:checked")) offer();
  // A sandboxed frame sends no submit event, but Enter on a panel still clicks this button.
  submit.addEventListener("click", (event) => {
    event.preventDefault();
    answer(chosen());
  });
  slot(form, "give-up").addEventListener("click", () => answer(null));
  if (answerTo(quiz)) reveal(form, lineup, answerTo(quiz));
}

function reveal(form, { answer, pValue, panels }, { panel, blind }) {
  const labels = form.querySelectorAll(".lineup-panels label");
  labels.forEach((label, index) => (label.control.checked = index === panel));
  labels[answer].classList.add("real");
  labels[answer].querySelector(".panel-number").append(" · real");
  if (panel !== null) labels[panel].querySelector(".panel-number").append(" · yours");
  form.querySelector("fieldset").disabled = true;
  const outcome = form.querySelector(`[data-outcome="${panel === answer ? "hit" : "miss"}"]`);
  slot(outcome, "answer").textContent = answer + 1;
  slot(form, "rank").textContent = Math.round(pValue * panels);
  slot(form, "p-value").textContent = numberText(pValue, 2);
  slot(form, "not-blind").hidden = blind;
  slot(form, "actions").hidden = true;
  outcome.hidden = slot(form, "verdict").hidden = false;
}
