// Starts each section of a report's page, and then opens the view that its address names.
import { expectKnown, startAddress } from "./address.js";
import { byId } from "./dom.js";
import { startFeature } from "./feature.js";
import { startFixedFigures } from "./figure.js";
import { startLineups } from "./lineup.js";
import { markSeen, markWhenSeen } from "./memory.js";
import { currentFeature, startOutputs } from "./outputs.js";
import { startPairs } from "./pairs.js";
import { startProfile } from "./profile.js";
import { startRanking } from "./ranking.js";
import { drawnRows } from "./rows.js";
import { state, watch } from "./state.js";
import { unpack } from "./unpack.js";

function startRows() {
  const keys = () => drawnRows.map(({ key }) => key);
  const advice = "It holds a sample of the rows; the setting “profiles” adds others.";
  expectKnown("row", "row", keys, advice);
  expectKnown("other", "row", keys, advice);
}

// Someone who has seen a feature's curves, in any form, cannot take its quiz blind.
function noticeLooks() {
  for (const root of document.querySelectorAll("[data-plot]")) {
    unpack(root.dataset.plot).then(({ shows }) => markWhenSeen(root, () => shows));
  }
  watch(["section", "feature", "output"], () => {
    if (state.section === "curves" && currentFeature()) markSeen([currentFeature().name]);
  });
}

startOutputs();
startRows();
await startFixedFigures();
noticeLooks();
if (byId("ranking")) startRanking();
if (byId("curves")) startFeature();
if (byId("pairs")) startPairs();
if (byId("profile")) startProfile();
if (document.querySelector("form.lineup")) startLineups();
startAddress();
