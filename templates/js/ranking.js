// Sorting, searching and folding a table that is already on the page.
import { byId } from "./dom.js";

const FOLD_AFTER = 15;

export function startRanking() {
  for (const table of document.querySelectorAll("table.ranking")) enliven(table);
}

function enliven(table) {
  const foot = table.parentElement.nextElementSibling;
  const showAll = foot.querySelector("[data-show-all]");
  const rows = [...table.tBodies[0].rows];
  let folded = rows.length > FOLD_AFTER + 5;

  function filter() {
    const wanted = byId("search").value.trim().toLowerCase();
    const matching = [...table.tBodies[0].rows].filter((row) => row.cells[0].textContent.toLowerCase().includes(wanted));
    const shown = new Set(folded ? matching.slice(0, FOLD_AFTER) : matching);
    for (const row of rows) row.hidden = !shown.has(row);
    foot.querySelector("[role=status]").textContent = shown.size < rows.length ? `${shown.size} of ${rows.length} features` : "";
    showAll.hidden = shown.size === matching.length;
  }

  function sortBy(heading) {
    const isText = heading.classList.contains("text");
    const current = heading.getAttribute("aria-sort");
    const rising = current ? current === "descending" : isText;
    for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
    const order = (one, other) => {
      const [a, b] = [one, other].map((row) => row.cells[heading.cellIndex]);
      return isText ? a.textContent.localeCompare(b.textContent, "en", { numeric: true }) : a.dataset.value - b.dataset.value;
    };
    table.tBodies[0].append(...[...rows].sort((one, other) => (rising ? 1 : -1) * order(one, other)));
    filter();
  }

  for (const button of table.querySelectorAll("[data-sort]")) button.addEventListener("click", () => sortBy(button.parentElement));
  byId("search").addEventListener("input", filter);
  showAll.addEventListener("click", () => {
    folded = false;
    filter();
  });
  filter();
}
