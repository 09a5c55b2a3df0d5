// The rows that the page draws, and the scale that their predictions are shown on.
import { currentOutput } from "./outputs.js";
import { state } from "./state.js";
import { page } from "./unpack.js";

// Without row values, curves are only numbered, and a number means another row in each feature.
export const drawnRows =
  page.rows ??
  Array.from({ length: page.drawn }, (_, index) => ({ key: `${index + 1}`, name: `curve ${index + 1}` }));

// The index of the row with this key, or -1.
export const rowIndex = (key) => drawnRows.findIndex((row) => row.key === key);

// 0 for the report's own scale, and 1 for the other.
export function scaleIndex() {
  return Math.max(0, currentOutput().scales.findIndex(({ word }) => word === state.scale));
}

export const currentScale = () => currentOutput().scales[scaleIndex()];
