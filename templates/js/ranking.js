// Sorts, searches and folds the tables of features, and sorts those of levels. All are on the page already.
import { bindControl, choose, sectionOf } from "./address.js";
import { byId } from "./dom.js";
import { state, watch } from "./state.js";

const FOLDED_ROWS = 15;
const LEAST_WORTH_FOLDING = 5;

export function startRanking() {
  bindControl(byId("search"), "search");
  if (byId("more")) bindControl(byId("more"), "more");
  for (const table of document.querySelectorAll("table.ranking")) startTable(table);
  for (const table of document.querySelectorAll("table.sortable")) startSorting(table, "levels");
}

// Keeps a table in the order that `state[key]` gives: a column's number, with a minus sign for
// falling order.
function startSorting(table, key) {
  const rows = [...table.tBodies[0].rows];
  const headings = [...table.tHead.rows[0].cells];
  const firstSorted = headings.find((heading) => heading.hasAttribute("aria-sort"));
  // A segment's levels are in an order of their own, as bands are.
  if (key === "levels") for (const [place, row] of rows.entries()) row.cells[0].dataset.value = place;

  watch([key], () => {
    const heading = headings[Math.abs(state[key]) - 1];
    const isRising = Number(state[key]) > 0;
    for (const other of headings) other.removeAttribute("aria-sort");
    (heading ?? firstSorted)?.setAttribute("aria-sort", isRising ? "ascending" : "descending");
    table.tBodies[0].append(...(heading ? sortedBy(rows, heading, isRising) : rows));
  });
  for (const button of table.querySelectorAll("[data-sort]")) {
    button.addEventListener("click", () => {
      choose({ [key]: nextSort(button.parentElement), section: sectionOf(table) });
    });
  }
}

function startTable(table) {
  const foot = table.parentElement.nextElementSibling;
  const showAll = foot.querySelector("[data-show-all]");
  startSorting(table, "sort");

  function show() {
    const rows = [...table.tBodies[0].rows];
    table.classList.toggle("with-more", state.more);

    const wanted = state.search.trim().toLowerCase();
    const matching = rows.filter((row) => row.cells[0].textContent.toLowerCase().includes(wanted));
    const isFolded = !state.unfold && rows.length > FOLDED_ROWS + LEAST_WORTH_FOLDING;
    const shown = new Set(isFolded ? matching.slice(0, FOLDED_ROWS) : matching);
    for (const row of rows) row.hidden = !shown.has(row);
    const count = shown.size < rows.length ? `${shown.size} of ${rows.length} features` : "";
    foot.querySelector("[role=status]").textContent = count;
    showAll.hidden = shown.size === matching.length;
  }

  showAll.addEventListener("click", () => choose({ unfold: true, section: sectionOf(table) }));
  watch(["sort", "search", "unfold", "more"], show);
}

// Text is first sorted upwards and numbers downwards. Another click turns the order round.
function nextSort(heading) {
  let isRising = heading.classList.contains("text");
  if (heading.hasAttribute("aria-sort")) {
    isRising = heading.getAttribute("aria-sort") === "descending";
  }
  return `${isRising ? "" : "-"}${heading.cellIndex + 1}`;
}

function sortedBy(rows, heading, isRising) {
  function compare(oneRow, otherRow) {
    const one = oneRow.cells[heading.cellIndex];
    const other = otherRow.cells[heading.cellIndex];
    if ("value" in one.dataset) return one.dataset.value - other.dataset.value;
    return one.textContent.localeCompare(other.textContent, "en", { numeric: true });
  }
  const direction = isRising ? 1 : -1;
  return [...rows].sort((one, other) => direction * compare(one, other));
}
