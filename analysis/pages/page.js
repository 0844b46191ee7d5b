"use strict";
// The controls are added here, so that a page without JavaScript shows none that would do nothing.
(() => {
  const FILTER_FROM_ROWS = 8;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const byWords = new Intl.Collator("en", { numeric: true }).compare;

  function sortBy(table, heading) {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = direction > 0 ? "ascending" : "descending";
    const rows = [...table.tBodies[0].rows].sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      if (!heading.classList.contains("number")) return direction * byWords(a.textContent, b.textContent);
      const emptyLast = ("value" in b.dataset) - ("value" in a.dataset);
      return emptyLast || direction * (a.dataset.value - b.dataset.value) || 0;
    });
    table.tBodies[0].append(...rows);
  }

  function addSorting(table) {
    for (const heading of table.tHead.rows[0].cells) {
      const onclick = () => sortBy(table, heading);
      heading.replaceChildren(make("button", { type: "button", textContent: heading.textContent, onclick }));
    }
  }

  // A row stays if it holds every word typed.
  function addFilter(table) {
    const rows = [...table.tBodies[0].rows];
    const plain = (text) => text.toLowerCase().replaceAll("−", "-");
    const texts = rows.map((row) => plain([...row.cells].map((cell) => cell.textContent).join(" ")));
    const input = make("input", { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
    const tally = make("output");
    input.oninput = () => {
      const words = plain(input.value).split(/\s+/);
      rows.forEach((row, index) => (row.hidden = !words.every((word) => texts[index].includes(word))));
      const shown = rows.filter((row) => !row.hidden).length;
      tally.value = shown < rows.length ? `${shown} of ${rows.length} rows match “${input.value}”` : "";
    };
    const bar = make("p", { className: "filter" });
    bar.append(input, tally);
    table.parentElement.before(bar);
  }

  function addCopying(block) {
    const text = block.lastElementChild;
    const button = make("button", { type: "button", textContent: "Copy" });
    button.onclick = async () => {
      getSelection().selectAllChildren(text);
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    };
    text.before(button);
  }

  for (const table of document.querySelectorAll(".table table")) {
    if (table.tBodies[0].rows.length > 1) addSorting(table);
    if (table.tBodies[0].rows.length >= FILTER_FROM_ROWS) addFilter(table);
  }
  if (navigator.clipboard) document.querySelectorAll(".copyable").forEach(addCopying);
})();
