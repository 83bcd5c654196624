// Draws the editor's view, and sends each click to Python.

function render({ model, el }) {
  const canvas = element("div", { className: "canvas" });
  const [score, panel] = [element("p", { className: "score" }), element("div", {})];
  el.classList.add("plaintree-editor");
  el.append(score, canvas, panel);

  const send = (action, more) => model.send({ action, version: model.get("view").version, ...more });
  const button = (words, onclick, disabled = false) => element("button", { onclick, disabled }, words);

  function drawPicture(view) {
    canvas.innerHTML = view.picture;
    for (const branch of canvas.querySelectorAll(".branch")) {
      const node = Number(branch.dataset.node);
      const target = branch.querySelector(".test, .figures");
      branch.classList.toggle("selected", node === view.node);
      if (target.matches(".figures")) {
        // A leaf is a line of the table, with gaps that would take no clicks.
        const width = canvas.firstChild.width.baseVal.value - target.transform.baseVal[0].matrix.e;
        target.insertAdjacentHTML("afterbegin", `<rect class="line" x="-4" y="-12" width="${width - 8}" height="24" rx="6"/>`);
      }
      target.setAttribute("role", "button");
      target.setAttribute("tabindex", 0);
      target.onclick = () => send("select", { node });
      target.onkeydown = (event) => event.key === "Enter" && send("select", { node });
    }
  }

  function candidateTable([heading, ...lines]) {
    if (!lines.length) return element("p", {}, "No test divides these rows.");
    const rows = lines.map((cells, at) => {
      const point = element("input", { placeholder: "best", ariaLabel: `Another point for ${cells[0]}` });
      const split = button("Split", () => send("split", { at, point: point.value }));
      return element("tr", {}, ...[...cells, point, split].map((cell) => element("td", {}, cell)));
    });
    const names = [...heading, "at, or in", ""].map((name) => element("th", {}, name));
    return element("div", { className: "candidates" }, element("table", {}, element("tr", {}, ...names), ...rows));
  }

  function draw() {
    const view = model.get("view");
    const answer = view.classes.length
      ? element("select", {}, ...view.classes.map((name, value) => element("option", { value }, name)))
      : element("input", { inputMode: "decimal" });
    Object.assign(answer, { ariaLabel: "Answer", disabled: !view.isLeaf });
    score.textContent = view.score + (view.before ? ` Before this edit: ${view.before}.` : "");
    drawPicture(view);
    panel.replaceChildren(
      element("p", { className: "about" }, view.about),
      element(
        "p", { className: "actions" },
        button("Prune", () => send("prune"), view.isLeaf),
        button("Grow", () => send("grow")),
        answer,
        button("Set answer", () => send("label", { answer: answer.value }), !view.isLeaf),
        button("Undo", () => send("undo"), !view.code),
      ),
      element("p", { className: "error", role: "alert", hidden: !view.error }, view.error),
      candidateTable(view.candidates),
      element("pre", { hidden: !view.code }, view.code),
    );
  }

  model.on("change:view", draw);
  draw();
  return () => model.off("change:view", draw);
}

export default { render };
