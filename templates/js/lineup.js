// The lineup quiz. Until it is answered, nothing on the page treats the real panel differently.
import { choose, expectKnown, sectionOf } from "./address.js";
import { Chart } from "./chart.js";
import { byId, fillLegend, slot, watchVisibility } from "./dom.js";
import { answerTo, keepAnswer, wasSeen } from "./memory.js";
import { numberText } from "./numbers.js";
import { state, watch } from "./state.js";
import { page, unpack } from "./unpack.js";

const LEVEL = 0.05; // a larger p-value contradicts a right answer, unless no panel could do better

export function startLineups() {
  const forms = [...document.querySelectorAll("form.lineup")];
  const tabs = [...document.querySelectorAll("[data-lineup-tab]")];
  const names = page.lineups.map(({ name }) => name);
  const started = new Set();
  let isNear = false;

  async function show() {
    const index = Math.max(0, names.indexOf(state.quiz));
    for (const [other, form] of forms.entries()) form.hidden = other !== index;
    for (const [other, tab] of tabs.entries()) tab.setAttribute("aria-pressed", other === index);
    if (!isNear || started.has(index)) return;
    started.add(index);
    const { name, data } = page.lineups[index];
    const lineup = await unpack(data);
    drawPanels(forms[index], lineup);
    // The end of the packed data is a checksum, so a lineup that was made again is a new quiz.
    play(forms[index], lineup, `${name}:${data.slice(-16)}`);
  }

  for (const [index, tab] of tabs.entries()) {
    tab.addEventListener("click", () => choose({ quiz: names[index], section: sectionOf(tab) }));
  }
  expectKnown("quiz", "lineup for", (name) => names.includes(name));
  watch(["quiz"], show);
  watch(["section"], () => {
    document.documentElement.classList.toggle("alone", state.section === "lineup");
  });
  watchVisibility(byId("quiz"), "800px", (near) => {
    isNear = near;
    show();
  });
}

function drawPanels(form, { plots }) {
  fillLegend(slot(form, "legend"), plots[0].legendTitle, plots[0].legend);
  form.querySelectorAll(".chart").forEach((area, panel) => new Chart(area).show(plots[panel]));
}

function play(form, lineup, quiz) {
  const submit = form.querySelector("[type=submit]");
  const chosen = () => Number(form.querySelector("input:checked").value);

  function answer(panel) {
    // Another tab may have answered since this one was opened. Only the first answer counts.
    if (!answerTo(quiz)) keepAnswer({ quiz, panel, blind: !wasSeen(lineup.name) });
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

function reveal(form, lineup, given) {
  const { answer, pValue, plots } = lineup;
  const labels = form.querySelectorAll(".lineup-panels label");
  for (const [index, label] of labels.entries()) label.control.checked = index === given.panel;
  labels[answer].classList.add("real");
  labels[answer].querySelector(".panel-number").append(" · real");
  labels[given.panel]?.querySelector(".panel-number").append(" · yours");
  form.querySelector("fieldset").disabled = true;

  const outcome = form.querySelector(`[data-outcome="${outcomeOf(lineup, given)}"]`);
  slot(outcome, "answer").textContent = answer + 1;
  slot(form, "rank").textContent = Math.round(pValue * plots.length);
  slot(form, "p-value").textContent = numberText(pValue, 2);
  slot(form, "not-blind").hidden = given.blind;
  slot(form, "actions").hidden = true;
  outcome.hidden = false;
  slot(form, "verdict").hidden = false;
}

// Which of the sentences in partials/lineup-verdict.html is true.
function outcomeOf({ answer, pValue, plots }, { panel, blind }) {
  if (panel !== answer) return "miss";
  if (!blind) return "hit-after-look";
  const isWidest = Math.round(pValue * plots.length) === 1;
  if (!isWidest && pValue > LEVEL) return "hit-against-ranking";
  return "hit";
}
