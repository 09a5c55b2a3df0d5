// Starts each section of a report's page, and then opens the view that its address names.
import { startAddress } from "./address.js";
import { byId } from "./dom.js";
import { startFeature } from "./feature.js";
import { startFixedFigures } from "./figure.js";
import { startLineups } from "./lineup.js";
import { startOutputs } from "./outputs.js";
import { startPairs } from "./pairs.js";
import { startProfile } from "./profile.js";
import { startRanking } from "./ranking.js";
import { expectKnownRows } from "./rows.js";

startOutputs();
expectKnownRows();
await startFixedFigures();
if (byId("ranking")) startRanking();
if (byId("curves")) startFeature();
if (byId("pairs")) startPairs();
if (byId("profile")) startProfile();
if (document.querySelector("form.lineup")) startLineups();
startAddress();
