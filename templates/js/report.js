// Starts each section of a report, and maps the address to what is shown.
import { byId } from "./dom.js";
import { featureNames } from "./feature-controls.js";
import { startFeature } from "./feature.js";
import { startLineups } from "./lineup.js";
import { followLinks, goTo, parameters, remember } from "./links.js";
import { markOpened } from "./memory.js";
import { startOutputs } from "./outputs.js";
import { startPairs } from "./pairs.js";
import { startProfile } from "./profile.js";
import { startRanking } from "./ranking.js";
import { change, state } from "./state.js";
import { page } from "./unpack.js";

function showFeature(name, output = state.output) {
  // Without row values, the same index in another feature is another row.
  const afresh = name === state.feature ? {} : { anchor: 0, colour: "auto", ...(page.rows ? {} : { row: null }) };
  change({ feature: name, output, ...afresh });
}

function featureAddress() {
  const output = page.outputs.length > 1 ? `&output=${encodeURIComponent(page.outputs[state.output].label)}` : "";
  return `#feature=${encodeURIComponent(state.feature)}${output}`;
}

function openFeature(name) {
  showFeature(name);
  markOpened(name);
  remember(featureAddress());
}

function route(fragment) {
  const asked = parameters(fragment);
  const labelled = page.outputs.findIndex(({ label }) => label === asked.get("output"));
  const output = labelled < 0 ? state.output : labelled;
  const named = featureNames().includes(asked.get("feature"));
  document.documentElement.classList.toggle("alone", fragment === "lineup" && page.lineups.length > 0);
  showFeature(named ? asked.get("feature") : (state.feature ?? page.outputs[output].features[0]?.name ?? null), output);
  if (named || fragment === "curves") markOpened(state.feature);
  if (asked.has("pair")) change({ pair: Number(asked.get("pair")) });
  goTo(byId(named ? "curves" : asked.has("pair") ? "pairs" : fragment === "lineup" ? "quiz" : fragment));
}

startOutputs((output) => {
  change({ output, pair: 0, ...(page.rows ? {} : { row: null }) });
  if (location.hash.startsWith("#feature=")) remember(featureAddress());
});
if (byId("ranking")) startRanking();
if (byId("curves")) startFeature(openFeature);
if (byId("pairs")) startPairs();
if (byId("profile")) startProfile();
if (page.lineups.length) startLineups();
followLinks(route);
