// The rows that a page draws, and how its address names them.
import { expectKnown } from "./address.js";
import { page } from "./unpack.js";

// Gives each row the `key` that the address has for it: its id, or else its position in the table.
export function withKeys(rows) {
  return rows.map((row, index) => {
    const hasId = row.name !== `row ${row.position}`;
    const keys = [...(hasId ? [row.name] : []), row.position, `row ${row.position}`];
    return { ...row, key: keys.find((key) => indexIn(rows, key) === index) };
  });
}

// The index of the row that a text names, or -1. "row 17" is a position. So is "17", unless ids are
// numbers too: it could then be the id of a row that is not here, and must not open another.
export function indexIn(rows, text) {
  const named = rows.findIndex(({ name }) => name === text);
  if (named >= 0) return named;
  const mayBeId = /^\d+$/.test(text) && rows.some(({ name }) => /^\d+$/.test(name));
  return mayBeId ? -1 : rows.findIndex(({ position }) => position === text.replace(/^row /, ""));
}

// A private report has none.
export const drawnRows = withKeys(page.rows ?? []);

export const rowIndex = (text) => (text ? indexIn(drawnRows, text) : -1);

export function expectKnownRows() {
  const advice = page.rows ? "It holds a sample of the rows; the setting “profiles” adds others." : "";
  for (const key of ["row", "other"]) expectKnown(key, "row", (text) => rowIndex(text) >= 0, advice);
}
