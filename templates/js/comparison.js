// Starts a comparison's page: the models' curves along a feature, for a pair, and for one row.
import { bindControl, expectKnown, startAddress } from "./address.js";
import { byId, element, fillLegend, setOptions } from "./dom.js";
import { Figure, startFixedFigures } from "./figure.js";
import { startMultiples } from "./multiples.js";
import { currentFeature, currentOutput, startOutputs } from "./outputs.js";
import { startRanking } from "./ranking.js";
import { indexIn, withKeys } from "./rows.js";
import { latestOnly, state, watch } from "./state.js";
import { page, unpack } from "./unpack.js";

function startCurves() {
  const worst = new Figure(byId("worst-figure"));
  const average = new Figure(byId("average-figure"), { eager: true });
  const centred = new Figure(byId("centred-figure"));
  let gapFigures = [];

  function show(plots) {
    const { name } = currentFeature();
    const options = currentOutput().features.map((one) => [one.name, one.name]);
    byId("feature-name").textContent = name;
    setOptions(byId("feature"), options, name);
    average.show(plots.overlaid[0]);
    centred.show(plots.overlaid[1]);

    // A row that broke a rule on this feature has a plot of its own.
    const { rows } = currentOutput();
    worst.show(plots.worst[rows[indexIn(rows, state.row)]?.position]);

    for (const figure of gapFigures) figure.remove();
    gapFigures = plots.gaps.map((plot) => {
      const figure = new Figure(byId("gap-figures").appendChild(element("figure")));
      figure.show(plot);
      return figure;
    });
  }

  bindControl(byId("feature"), "feature");
  watch(["output", "feature", "row"], latestOnly(() => unpack(currentFeature().data), show));
}

function startPairChanges() {
  const splits = [new Figure(byId("first-split")), new Figure(byId("last-split"))];
  const difference = new Figure(byId("difference"));
  const namesOf = ({ names: [one, other] }) => [`${one}*${other}`, `${other}*${one}`];

  function chosenPair() {
    const { pairs } = currentOutput();
    return pairs.find((pair) => namesOf(pair).includes(state.pair)) ?? pairs[0];
  }

  function show(plots) {
    byId("pair-plots").hidden = !plots;
    if (!plots) return;
    const { pairs } = currentOutput();
    const options = pairs.map((pair) => [namesOf(pair)[0], pair.names.join(" × ")]);
    setOptions(byId("pair"), options, namesOf(chosenPair())[0]);
    splits.forEach((figure, index) => figure.show(plots.split[index]));
    difference.show(plots.difference);
    const isHeatMap = plots.difference?.kind === "heat";
    difference.root.classList.toggle("heat", isHeatMap);
    byId("heat-note").hidden = !isHeatMap;
    byId("no-difference").hidden = Boolean(plots.difference);
  }

  bindControl(byId("pair"), "pair");
  expectKnown("pair", "changed pair", (key) => currentOutput().pairs.flatMap(namesOf).includes(key));
  watch(["output", "pair"], latestOnly(() => chosenPair() && unpack(chosenPair().data), show));
}

function startRows() {
  const showMultiples = startMultiples();

  async function load() {
    const rows = withKeys(currentOutput().rows);
    const row = rows[indexIn(rows, state.row)] ?? rows[0];
    return { row, plots: row && (await unpack(row.data)) };
  }

  function show({ row, plots }) {
    const { rows, quantity } = currentOutput();
    byId("rows").hidden = !row;
    if (!row) return;
    setOptions(byId("profile-row"), withKeys(rows).map(({ key, name }) => [key, name]), row.key);
    const legend = page.legend.map((entry, model) => [...entry, row.details[model]]);
    for (const { label } of plots[0]?.data.cutOff ?? []) legend.push([label, "fail"]);
    fillLegend(byId("profile-legend"), "", legend);
    byId("profile-quantity").textContent = `Vertical axis: ${quantity}`;
    showMultiples(plots);
  }

  bindControl(byId("profile-row"), "row");
  expectKnown("row", "row", (text) => indexIn(currentOutput().rows, text) >= 0);
  watch(["output", "row"], latestOnly(load, show));
}

startOutputs();
startRanking();
await startFixedFigures();
if (byId("pairs")) startPairChanges();
if (byId("curves")) startCurves();
if (byId("rows")) startRows();
startAddress();
