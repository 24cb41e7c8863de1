"use strict";

const byText = new Intl.Collator(undefined, { numeric: true }).compare;

function valueOf(cell, isText) {
  const text = cell.dataset.value ?? cell.textContent.trim();
  return isText ? text : parseFloat(text.replaceAll(",", ""));
}

// A table sorts by the heading that is pressed. Cells without a value stay last, and ties keep their first order.
for (const table of document.querySelectorAll("table.sortable")) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const reversed = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")];
      const order = reversed ?? heading.dataset.first ?? "ascending";
      const sign = order === "ascending" ? 1 : -1;
      const isText = heading.classList.contains("text");
      const keyed = rows.map((row) => [valueOf(row.cells[column], isText), row]);
      keyed.sort(([a], [b]) => (isText ? sign * byText(a, b) : isNaN(a) - isNaN(b) || sign * (a - b) || 0));
      body.append(...keyed.map(([, row]) => row));
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", order);
    });
  });
}

for (const picture of document.querySelectorAll(".gallery li")) {
  picture.addEventListener("click", () => {
    picture.classList.toggle("enlarged");
    picture.scrollIntoView({ block: "nearest" });
  });
  picture.addEventListener("keydown", (event) => event.key === "Enter" && picture.click());
}
