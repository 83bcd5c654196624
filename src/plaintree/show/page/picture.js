"use strict";
// Folding and zoom. The picture comes drawn; this only moves its branches up and down.

const model = JSON.parse(document.getElementById("model").textContent);
const canvas = document.getElementById("canvas");
const svg = canvas.querySelector("svg");
const numbersOf = (element) =>
  Object.fromEntries(Object.entries(element.dataset).map(([name, text]) => [name, Number(text)]));
const frame = numbersOf(svg);
const opened = new Set(model.opened);
const branches = Array.from(svg.querySelectorAll(".branch"), (element) => ({
  ...numbersOf(element),
  element,
  edge: element.querySelector("path"),
  test: element.querySelector(".test"),
  rate: element.querySelector(".rate"),
  figures: element.querySelector(".figures"),
  children: [],
}));
const LEGIBLE = 0.72;
const FEW_BRANCHES = 40; // A tree of no more than these starts wholly open, however wide it is.
const PRINTED_RULES = 200; // A longer list is printed only if the reader has opened it.
const heading = svg.querySelector(".heading");
let tableLeft = 0;
let leastWidth = 0; // Folding a test never narrows the picture, which would move it sideways.
let spaceAbove = 0;
let zoom = null; // Until the reader chooses one, the picture fits the page as far as is legible.

const isOpen = (branch) => branch.children.length > 0 && opened.has(branch.node);
const show = (element, shown) => element.setAttribute("display", shown ? "inline" : "none");
const move = (element, x, y) => element.setAttribute("transform", `translate(${x} ${y})`);

function arrange() {
  let cursor = frame.top;
  let right = 0;
  for (const branch of branches) {
    branch.shown = !branch.parent || (branch.parent.shown && isOpen(branch.parent));
    show(branch.element, branch.shown);
    if (branch.shown && isOpen(branch)) {
      cursor += branch.padding;
    } else if (branch.shown) {
      branch.y = cursor + branch.rise;
      cursor = branch.y + branch.drop;
      right = Math.max(right, branch.right);
    }
  }
  const shown = branches.filter((branch) => branch.shown);
  for (const branch of shown.filter(isOpen).reverse()) {
    branch.y = (branch.children[0].y + branch.children.at(-1).y) / 2;
  }
  tableLeft = right + frame.margin;
  shown.forEach(place);
  move(svg.querySelector(".notes"), 0, cursor);
  const width = Math.max(tableLeft + frame.table, frame.least, leastWidth - frame.margin) + frame.margin;
  svg.setAttribute("viewBox", `0 0 ${width} ${cursor + frame.footer}`);
  resize();
}

function place(branch) {
  const { start } = branch;
  const lift = branch.parent ? branch.parent.y - branch.y : 0;
  const stop = isOpen(branch) ? branch.stop : tableLeft - frame.margin / 2;
  const curve = `${start + frame.bend / 2} ${lift} ${start} 0 ${start + frame.bend} 0`;
  branch.edge?.setAttribute("d", `M${start} ${lift}C${curve}H${stop}`);
  move(branch.element, 0, branch.y);
  move(branch.figures, tableLeft, 0);
  show(branch.figures, !isOpen(branch));
  if (branch.rate) show(branch.rate, isOpen(branch));
  if (branch.children.length) {
    branch.test.setAttribute("aria-expanded", isOpen(branch));
    branch.test.querySelector("rect").setAttribute("stroke-dasharray", isOpen(branch) ? 0 : "3 2");
  }
}

const fittingZoom = () => Math.min(1.15, (canvas.clientWidth - 1) / svg.viewBox.baseVal.width);
const currentZoom = () => zoom ?? (fittingZoom() > 0.8 * LEGIBLE ? fittingZoom() : LEGIBLE);

function resize() {
  const { width, height } = svg.viewBox.baseVal;
  svg.setAttribute("width", width * currentZoom());
  svg.setAttribute("height", height * currentZoom());
  pinHeading(canvas.scrollTop);
}

function pinHeading(scrolled) {
  move(heading, tableLeft, frame.top - frame.margin + Math.max(scrolled - spaceAbove, 0) / currentZoom());
}

// So that the table is in sight from the start, tests too far to the right begin folded.
function foldToPage() {
  const room = Math.max(canvas.clientWidth, 1000) / (1.1 * LEGIBLE) - frame.table - 2 * frame.margin;
  for (const branch of branches.slice(1)) {
    if (branch.children.some((child) => child.right > room)) opened.delete(branch.node);
  }
}

function zoomTo(wanted) {
  const before = currentZoom();
  zoom = Math.min(4, Math.max(0.05, wanted));
  const middle = (canvas.scrollTop + canvas.clientHeight / 2) * (zoom / before);
  const left = canvas.scrollLeft * (zoom / before);
  resize();
  canvas.scrollTo(left, middle - canvas.clientHeight / 2);
}

// Bring a branch to the middle of as much of the picture as is on the screen.
function reveal(branch) {
  const { top, bottom } = canvas.getBoundingClientRect();
  const [start, stop] = [Math.max(top, 0), Math.min(bottom, innerHeight)];
  const middle = stop - start > 60 ? (start + stop) / 2 - top : canvas.clientHeight / 2;
  const left = branch.parent ? (tableLeft + frame.table + frame.margin) * currentZoom() - canvas.clientWidth : 0;
  canvas.scrollTo(Math.min(left, branch.start * currentZoom()), spaceAbove + branch.y * currentZoom() - middle);
}

function leaveAbove(space) {
  spaceAbove = space;
  svg.style.marginTop = `${space}px`;
}

// The test stays under the pointer: the picture scrolls, or else gains a margin, or the page scrolls.
function toggle(branch) {
  const top = () => branch.test.getBoundingClientRect().top;
  const before = top();
  zoom = currentZoom();
  leastWidth = svg.viewBox.baseVal.width;
  canvas.style.minHeight = `${canvas.offsetHeight}px`;
  if (!opened.delete(branch.node)) opened.add(branch.node);
  arrange();
  leaveAbove(Math.max(spaceAbove + before - top() - canvas.scrollTop, 0));
  canvas.scrollTop += top() - before;
  scrollBy(0, top() - before);
  resize();
}

function markPath(nodes, unfold, end) {
  for (const branch of branches) {
    branch.element.classList.toggle("taken", nodes.has(branch.node));
    if (unfold && nodes.has(branch.node)) opened.add(branch.node);
  }
  const fromTop = () => canvas.getBoundingClientRect().bottom;
  const before = fromTop();
  arrange();
  scrollBy(0, fromTop() - before); // The form stays where it is, though the picture grows.
  const last = branches.findLast((branch) => branch.shown && end.has(branch.node));
  if (last) reveal(last);
}

function refit(wanted = null) {
  [zoom, leastWidth, canvas.style.minHeight] = [wanted, 0, ""];
  leaveAbove(0);
  arrange();
}

function openOnly(chosen) {
  opened.clear();
  for (const branch of chosen) opened.add(branch.node);
  refit();
  reveal(branches[0]);
}

branches.forEach((branch, at) => {
  branch.parent = branches[model.drawnParent[at]];
  branch.parent?.children.push(branch);
});
for (const branch of branches.filter((branch) => branch.parent && branch.children.length)) {
  branch.test.setAttribute("role", "button");
  branch.test.setAttribute("tabindex", 0);
  branch.test.addEventListener("click", () => toggle(branch));
  branch.test.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    toggle(branch);
  });
}
for (const [id, action] of Object.entries({
  "open-all": () => openOnly(branches),
  "fold-all": () => openOnly([branches[0]]),
  "zoom-in": () => zoomTo(currentZoom() * 1.25),
  "zoom-out": () => zoomTo(currentZoom() / 1.25),
  "zoom-fit": () => {
    refit(zoom);
    zoomTo(fittingZoom());
  },
})) {
  document.getElementById(id).addEventListener("click", action);
}
addEventListener("resize", resize);
addEventListener("beforeprint", () => {
  pinHeading(0);
  const rules = document.querySelector("#rules details");
  rules.open ||= rules.querySelectorAll("tr").length <= PRINTED_RULES;
});
canvas.addEventListener("scroll", resize);
if (branches.length > FEW_BRANCHES) foldToPage();
arrange();
canvas.classList.add("arranged");
resize();
