
// Sorting and filtering the rules, and fitting the confusion matrix to the page.

const SMALLEST_MATRIX = 0.6;
const ruleBody = document.querySelector("#rules tbody");
const ruleLines = [...ruleBody.rows];
const filterText = document.getElementById("filter-text");
const filterClass = document.getElementById("filter-class");

function sortRules(column) {
  const falling = column.getAttribute("aria-sort") !== "descending" && (column.cellIndex > 0 || column.hasAttribute("aria-sort"));
  for (const other of column.parentElement.cells) other.removeAttribute("aria-sort");
  column.setAttribute("aria-sort", falling ? "descending" : "ascending");
  const order = (line) => Number(line.cells[column.cellIndex].dataset.order) * (falling ? -1 : 1);
  ruleBody.append(...[...ruleLines].sort((a, b) => order(a) - order(b)));
}

function filterRules() {
  const words = filterText.value.toLowerCase().split(/\s+/);
  for (const line of ruleLines) {
    const [, premise, answer] = line.cells;
    const text = `${premise.textContent} ${answer.textContent}`.toLowerCase();
    const isOtherClass = filterClass.value !== "" && filterClass.value !== answer.dataset.order;
    line.hidden = isOtherClass || !words.every((word) => text.includes(word));
  }
  const count = ruleLines.filter((line) => !line.hidden).length;
  const said = count < ruleLines.length ? `${count} of ${ruleLines.length} rules` : "";
  document.getElementById("filter-count").textContent = said;
}

function fitMatrix() {
  const matrix = document.querySelector(".matrix");
  if (!matrix) return;
  matrix.style.removeProperty("--fit");
  const fit = (matrix.parentElement.clientWidth - 8) / matrix.offsetWidth;
  if (fit < 0.99) matrix.style.setProperty("--fit", Math.max(0.96 * fit, SMALLEST_MATRIX));
}

for (const button of document.querySelectorAll("#rules th button")) {
  button.addEventListener("click", () => sortRules(button.parentElement));
}
filterText.addEventListener("input", filterRules);
filterClass.addEventListener("change", filterRules);
addEventListener("resize", fitMatrix);
fitMatrix();
