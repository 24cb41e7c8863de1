"use strict";

const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byText = new Intl.Collator(undefined, { numeric: true }).compare;
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

// A browser may refuse storage, and the page must still work.
function stored(storage, key, value) {
  try {
    return value === undefined ? window[storage].getItem(key) : window[storage].setItem(key, value);
  } catch {
    return null;
  }
}

// This much runs before anything is drawn, so that the page does not flash.
root.classList.add("with-scripts");
root.dataset.theme = stored("localStorage", "wattmark-theme") ?? "";

function setUpTheme() {
  const button = document.querySelector(".theme");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  button.setAttribute("aria-pressed", isDark());
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    stored("localStorage", "wattmark-theme", root.dataset.theme);
    button.setAttribute("aria-pressed", isDark());
  });
}

// Sort and filter stand in the address, so that they can be shared. The tab keeps them too, for the links that lead back.
const PAGE = location.pathname.replace(/index\.html$/, "");
const choices = new URLSearchParams(location.search || (stored("sessionStorage", `choices ${PAGE}`) ?? ""));

function choose(name, value) {
  value ? choices.set(name, value) : choices.delete(name);
  stored("sessionStorage", `choices ${PAGE}`, choices.toString());
  history.replaceState(null, "", location.pathname + (choices.size ? `?${choices}` : ""));
}

function setUpPlace() {
  const returning = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  const row = document.getElementById(location.hash.slice(1))?.closest("tr");
  const place = JSON.parse(stored("sessionStorage", `place ${PAGE}`));
  const boxes = all(".tall");
  const restore = () => {
    if (place && (returning || row)) {
      scrollTo(0, place.page);
      boxes.forEach((box, index) => (box.scrollTop = place.boxes[index]));
    }
    const top = row?.getBoundingClientRect().top;
    if (!returning && (top < 0 || top > innerHeight)) row.scrollIntoView({ block: "center" });
  };
  addEventListener("load", () => requestAnimationFrame(restore));
  addEventListener("pagehide", () => {
    stored("sessionStorage", `place ${PAGE}`, JSON.stringify({ page: scrollY, boxes: boxes.map((box) => box.scrollTop) }));
  });
}

function valueOf(cell, isText) {
  const text = cell?.dataset.value ?? cell?.textContent.trim() ?? "";
  return isText ? text : parseFloat(text.replaceAll(",", ""));
}

// Cells without a value stay last, and ties keep their first order.
function setUpSorting(frame, table) {
  const rows = [...table.tBodies[0].rows];
  const headings = [...table.tHead.rows[0].cells];
  const sort = (column, order) => {
    const sign = order === "ascending" ? 1 : -1;
    const isText = headings[column].classList.contains("text");
    const keyed = rows.map((row) => [valueOf(row.querySelector(".why") && column > 1 ? null : row.cells[column], isText), row]);
    keyed.sort(([a], [b]) => (isText ? !a - !b || sign * byText(a, b) : isNaN(a) - isNaN(b) || sign * (a - b) || 0));
    table.tBodies[0].append(...keyed.map(([, row]) => row));
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", order);
  };
  headings.forEach((heading, column) => {
    const name = heading.dataset.key ?? `${column}`;
    // A real button would be left out of the heading row that a printout repeats.
    const label = heading.firstElementChild;
    if (!label.textContent) return;
    Object.assign(label, { role: "button", tabIndex: 0 });
    label.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), heading.click()));
    heading.addEventListener("click", () => {
      const reversed = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")];
      const order = reversed ?? heading.dataset.first ?? "ascending";
      sort(column, order);
      choose(`${frame.id}.sort`, `${name}.${column}.${order}`);
      table.parentElement.scrollTop = 0;
      if (table.getBoundingClientRect().top < 0) frame.scrollIntoView();
    });
    for (const order of ["ascending", "descending"]) {
      if (choices.get(`${frame.id}.sort`) === `${name}.${column}.${order}`) sort(column, order);
    }
  });
}

function setUpFilters(frame, table) {
  const rows = [...table.tBodies[0].rows];
  const [status, clear] = frame.querySelector(".count").children;
  const inputs = all(".tools input:not([type=checkbox])", frame);
  const passes = (row, input) => {
    if (input.name === "find") {
      const cells = all(".name", row).length ? all(".name", row) : [...row.cells];
      return cells.some((cell) => plain(cell.textContent).includes(plain(input.value)));
    }
    const cell = row.cells[table.querySelector(`th[data-key="${CSS.escape(input.name)}"]`).cellIndex];
    return input.dataset.sign * (parseFloat(cell?.dataset.value) - input.valueAsNumber) >= 0;
  };
  const filter = () => {
    const active = inputs.filter((input) => input.value);
    rows.forEach((row) => (row.hidden = !active.every((input) => passes(row, input))));
    const shown = rows.filter((row) => !row.hidden);
    status.textContent = active.length ? `Showing ${shown.length} of ${rows.length}.` : "";
    clear.hidden = !active.length;
    const keysOf = (some) => new Set(some.map((row) => row.querySelector("a")?.getAttribute("href") ?? row.querySelector("th bdi, th:not(:has(bdi))")?.textContent.trim()));
    const [known, kept] = [keysOf(rows), keysOf(shown)];
    for (const dot of all(".dot").filter((dot) => known.has(dot.dataset.key))) {
      dot.classList.toggle("dimmed", !kept.has(dot.dataset.key));
    }
  };
  for (const input of inputs) {
    input.value = choices.get(`${frame.id}.${input.name}`) ?? "";
    if (input.value) input.closest("details")?.setAttribute("open", "");
    input.addEventListener("input", () => (filter(), choose(`${frame.id}.${input.name}`, input.value)));
  }
  clear.addEventListener("click", () => {
    inputs.forEach((input) => choose(`${frame.id}.${input.name}`, (input.value = "")));
    filter();
    inputs[0].focus();
  });
  if (inputs.some((input) => input.value)) filter();
}

// A download holds the rows that are shown, in their order.
function setUpDownloads(frame, table) {
  for (const link of all("a[data-first-line]", frame)) {
    const start = link.href.indexOf(",") + 1;
    const [kind, lines] = [link.href.slice(0, start), link.href.slice(start).split("%0A")];
    link.addEventListener("click", () => {
      const [rows, first] = [[...table.tBodies[0].rows], Number(link.dataset.firstLine)];
      const shown = rows.filter((row) => !row.hidden).map((row) => lines[first + Number(row.dataset.line)]);
      link.href = kind + lines.toSpliced(first, rows.length, ...shown).join("%0A");
    });
  }
}

// From file:// a browser shows a linked picture in place of saving it, so the page holds the SVG, and makes the PNG from it.
function setUpChartFiles(files) {
  const [svg, png] = [".svg", ".png"].map((suffix) => files.querySelector(`[href$="${suffix}"]`));
  const save = (link, href) => Object.assign(document.createElement("a"), { href, download: link.href.split("/").pop() }).click();
  svg.addEventListener("click", (event) => (event.preventDefault(), save(svg, files.dataset.svg)));
  png?.addEventListener("click", async (event) => {
    event.preventDefault();
    const image = Object.assign(new Image(), { src: files.dataset.svg });
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width: 3 * image.width, height: 3 * image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    canvas.toBlob((blob) => save(png, URL.createObjectURL(blob)));
  });
}

function setUpTable(frame) {
  const table = frame.querySelector("table");
  const every = frame.querySelector("[name=every]");
  if (table.matches(".sortable")) setUpSorting(frame, table);
  if (frame.querySelector(".find")) setUpFilters(frame, table);
  setUpDownloads(frame, table);
  if (every) {
    every.checked = choices.has(`${frame.id}.every`);
    every.addEventListener("change", () => choose(`${frame.id}.every`, every.checked && "yes"));
  }
  // A heading can stick to the window only where its table need not scroll sideways.
  const fit = () => table.parentElement.classList.toggle("fits", table.offsetWidth <= table.parentElement.clientWidth);
  if (table.matches(".standings")) (fit(), addEventListener("resize", fit));
}

// The nearest point is named. A mouse opens it at once; a finger, or points that lie on each other, get links to choose from.
function setUpDots(chart) {
  const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true });
  chart.append(tip);
  const centre = (dot) => {
    const box = dot.getBoundingClientRect();
    return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  };
  const distance = (dot, x, y) => Math.hypot(centre(dot).x - x, centre(dot).y - y);
  const shownDots = () => all(".dot", chart).filter((dot) => dot.getBoundingClientRect().width);
  const near = (event, spread) => {
    const found = shownDots().map((dot) => [distance(dot, event.clientX, event.clientY), dot]).sort(([a], [b]) => a - b);
    return found.filter(([away]) => away <= 28 && away <= found[0][0] + spread).map(([, dot]) => dot);
  };
  const show = (dots, pinned = false) => {
    all(".dot.named", chart).forEach((dot) => dot.classList.remove("named"));
    tip.hidden = !dots.length;
    tip.classList.toggle("pinned", pinned && !tip.hidden);
    if (tip.hidden) return;
    dots[0].classList.add("named");
    tip.replaceChildren(...dots.map((dot) => {
      const line = document.createElement(pinned && dot.matches("a") ? "a" : "span");
      line.textContent = dot.getAttribute("aria-label");
      if (line.matches("a")) line.href = dot.getAttribute("href");
      return line;
    }));
    const [box, { x, y }] = [chart.getBoundingClientRect(), centre(dots[0])];
    tip.style.left = `${Math.max(0, Math.min(x - box.x - tip.offsetWidth / 2, box.width - tip.offsetWidth))}px`;
    tip.style.top = `${y - box.y + 14}px`;
  };
  for (const dot of all(".dot", chart)) {
    dot.setAttribute("aria-label", dot.firstElementChild.textContent);
    dot.firstElementChild.remove();
    dot.addEventListener("focus", () => dot.matches(":focus-visible") && show([dot]));
  }
  let pointer = "mouse";
  const hover = (event, dots) => event.pointerType === "mouse" && !tip.matches(".pinned") && show(dots);
  chart.addEventListener("pointerdown", (event) => (pointer = event.pointerType));
  chart.addEventListener("pointermove", (event) => hover(event, near(event, 1)));
  chart.addEventListener("pointerleave", (event) => hover(event, []));
  chart.addEventListener("focusout", () => tip.matches(".pinned") || show([]));
  chart.addEventListener("click", (event) => {
    if (!event.detail || !event.target.closest("svg")) return;
    const dots = near(event, pointer === "mouse" ? 1 : 5);
    const opens = dots[0]?.matches("a") && dots.length === 1 && (pointer === "mouse" || dots[0].matches(".named"));
    if (opens && event.target.closest(".dot") === dots[0]) return;
    event.preventDefault();
    opens ? location.assign(dots[0].getAttribute("href")) : show(dots, true);
  });
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (event.key === "Escape") show([]);
    if (!step || !event.target.matches(".dot")) return;
    const dots = shownDots().sort((a, b) => centre(a).x - centre(b).x);
    dots[dots.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  });
  document.addEventListener("click", (event) => chart.contains(event.target) || show([]));
}

function setUpPicture(button) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-expanded", button.parentElement.classList.toggle("enlarged"));
    button.parentElement.scrollIntoView({ block: "nearest" });
  });
}

addEventListener("DOMContentLoaded", () => {
  setUpTheme();
  all(".table").forEach(setUpTable);
  all(".chart:has(.dot)").forEach(setUpDots);
  all(".gallery button").forEach(setUpPicture);
  if (location.protocol === "file:") all("[data-svg]").forEach(setUpChartFiles);
  setUpPlace();
});
