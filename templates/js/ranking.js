// Sorts, searches and folds the tables of features, which are already on the page.
import { bindControl, choose, sectionOf } from "./address.js";
import { byId } from "./dom.js";
import { state, watch } from "./state.js";

const FOLDED_ROWS = 15;
const LEAST_WORTH_FOLDING = 5;

export function startRanking() {
  bindControl(byId("search"), "search");
  if (byId("more")) bindControl(byId("more"), "more");
  for (const table of document.querySelectorAll("table.ranking")) startTable(table);
}

function startTable(table) {
  const rows = [...table.tBodies[0].rows];
  const headings = [...table.tHead.rows[0].cells];
  const firstSorted = headings.find((heading) => heading.hasAttribute("aria-sort"));
  const foot = table.parentElement.nextElementSibling;
  const showAll = foot.querySelector("[data-show-all]");

  function show() {
    // The choice is a column's number, with a minus sign for falling order.
    const heading = headings[Math.abs(state.sort) - 1];
    const isRising = Number(state.sort) > 0;
    for (const other of headings) other.removeAttribute("aria-sort");
    (heading ?? firstSorted)?.setAttribute("aria-sort", isRising ? "ascending" : "descending");
    const ordered = heading ? sortedBy(rows, heading, isRising) : rows;
    table.tBodies[0].append(...ordered);
    table.classList.toggle("with-more", state.more);

    const wanted = state.search.trim().toLowerCase();
    const matching = ordered.filter((row) => row.cells[0].textContent.toLowerCase().includes(wanted));
    const isFolded = !state.unfold && rows.length > FOLDED_ROWS + LEAST_WORTH_FOLDING;
    const shown = new Set(isFolded ? matching.slice(0, FOLDED_ROWS) : matching);
    for (const row of rows) row.hidden = !shown.has(row);
    const count = shown.size < rows.length ? `${shown.size} of ${rows.length} features` : "";
    foot.querySelector("[role=status]").textContent = count;
    showAll.hidden = shown.size === matching.length;
  }

  for (const button of table.querySelectorAll("[data-sort]")) {
    button.addEventListener("click", () => {
      choose({ sort: nextSort(button.parentElement), section: sectionOf(table) });
    });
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
