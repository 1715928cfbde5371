"use strict";
// Sorting and filtering. Nothing here reads or writes markup, only text.
const UNITS = { kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12 };
const STRENGTHS = { high: 3, medium: 2, low: 1 };
const collator = new Intl.Collator("en", { numeric: true });

function amount(cell) {
  const text = cell.textContent.trim();
  if (Object.hasOwn(STRENGTHS, text)) return STRENGTHS[text];
  if (!cell.classList.contains("n")) return NaN;
  const number = parseFloat(text.replace(/[,<>]/g, "").replace("−", "-"));
  return Number.isNaN(number) ? -Infinity : number * (UNITS[text.split(" ")[1]] || 1);
}

function sortBy(table, head) {
  const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of head.parentNode.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[head.cellIndex]);
    return sign * (amount(a) - amount(b) || collator.compare(a.textContent, b.textContent));
  });
  table.tBodies[0].append(...rows);
}

for (const table of document.querySelectorAll("table:has(thead)")) {
  const rows = [...table.tBodies[0].rows];
  // The timeline keeps its order, and a link must always find its record.
  if (rows.length < 2 || table.closest("#timeline, #records")) continue;
  for (const head of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...head.childNodes);
    head.append(button);
    head.addEventListener("click", () => sortBy(table, head));
  }
  if (rows.length < 6 && table.id !== "findings-table") continue;
  const filter = Object.assign(document.createElement("input"), {
    type: "search", className: "filter", placeholder: "Filter rows", ariaLabel: "Filter rows",
  });
  filter.addEventListener("input", () => {
    const wanted = filter.value.trim().toLowerCase();
    for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  });
  table.parentNode.before(filter);
}
{% include "timeline.js" %}
