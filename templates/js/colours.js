// What the curves can be coloured by.
import { state } from "./state.js";
import { page, unpack } from "./unpack.js";

export function colourChoices(feature) {
  const output = page.outputs[state.output];
  const choices = [["none", "Nothing"]];
  if (!page.columns.length) return choices;
  if (feature.subgroups.length) choices.push(["subgroups", "Groups by rule"]);
  if (feature.clusters.length) choices.push(["clusters", "Groups by shape"]);
  choices.push(["prediction", "The prediction"]);
  if (output.targetColours) choices.push(["target", `The target (${output.targetName})`]);
  page.columns.forEach(({ name }, index) => {
    choices.push([String(index), name === feature.partner ? `${name} (partner)` : name]);
  });
  return choices;
}

export function chosenColour(feature) {
  if (colourChoices(feature).some(([value]) => value === state.colour)) return state.colour;
  const wanted = page.colourBy !== null && page.colourBy !== feature.name ? page.colourBy : feature.partner;
  const index = page.columns.findIndex(({ name }) => name === wanted);
  if (index >= 0) return String(index);
  if (!page.columns.length || wanted === null) return "none";
  return wanted === "prediction" ? wanted : wanted === page.outputs[state.output].targetName ? "target" : "none";
}

// Resolves to { name, legend, of(row), texts, canSplit }.
export async function loadColours(feature) {
  const choice = chosenColour(feature);
  if (choice === "none") return { legend: [], of: () => "curve" };
  if (choice === "subgroups" || choice === "clusters") {
    const groups = feature[choice];
    const of = (row) => groups.find((group) => group.members[row] === "1")?.colour ?? "other";
    return { legend: groups.map((group) => [group.rule, group.colour]), of };
  }
  const output = page.outputs[state.output];
  const column = await unpack(
    choice === "prediction" ? output.predictionColours : choice === "target" ? output.targetColours : page.columns[choice].data,
  );
  const { codes, legend } = (state.split && column.split) || column.graded;
  const texts = choice === "prediction" ? null : column.texts;
  return { name: column.name, legend, of: (row) => legend[codes[row]][1], texts, canSplit: Boolean(column.split) };
}

export async function valueTexts(name) {
  const column = page.columns.find((one) => one.name === name);
  return column ? (await unpack(column.data)).texts : null;
}
