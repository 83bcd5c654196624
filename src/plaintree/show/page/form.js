
// The form: one case goes down the tree just as it does in Tree.predict.

const BLEND = -1;
const UNSEEN = -1;
const PATHS_SPELLED = 3;
const RULES_LISTED = 20;
const NUMBER = /^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$/i;
const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d{1,6}))?)?(Z|[+-]\d\d:\d\d)?)?$/;

function readNumber(typed) {
  // A phone's keypad may have only a comma. Before three digits, it could be either mark.
  const text = typed.replace(/^([+-]?\d+),(\d{1,2}|\d{4,})$/, "$1.$2");
  if (!NUMBER.test(text)) throw new Error("write a number such as 1250.5, with no commas.");
  return Number(text.replace(/inf(inity)?/i, "Infinity"));
}

// Microseconds since 1970, in UTC unless the text has an offset.
function readDate(text) {
  const [, day, time = "00:00", seconds = ":00", fraction = "", zone = "Z"] = DATE.exec(text) ?? [];
  const milliseconds = Date.parse(`${day}T${time}${seconds}${zone}`);
  if (!day || Number.isNaN(milliseconds) || new Date(day).toISOString().slice(0, 10) !== day) {
    throw new Error("write a date such as 2024-01-31, or 2024-01-31 14:30.");
  }
  return Number(BigInt(milliseconds) * 1000n + BigInt(fraction.padEnd(6, "0")));
}

// Microseconds, as values.elapsed reads a duration or a clock time.
function readElapsed(text) {
  const parts = /\d/.test(text) && new RegExp(model.elapsed).exec(text.toLowerCase())?.groups;
  if (!parts) throw new Error("write it like 14:30, or 3 days 2 h 30 min.");
  const part = (name) => Number(parts[name] ?? 0);
  const hour = part("hour") - (parts.half && part("hour") >= 12 ? 12 : 0) + (parts.half === "pm" ? 12 : 0);
  const clock = ((hour * 60 + part("minute")) * 60 + part("second")) * (parts.sign === "-" ? -1 : 1);
  const minutes = (part("days") * 24 + part("hours")) * 60 + part("minutes");
  return Math.round(minutes * 6e7 + (part("seconds") + clock) * 1e6);
}

function read(field) {
  const typed = field.input.value;
  if (field.codes?.has(typed) && typed) return field.codes.get(typed);
  const text = typed.trim();
  if (!text || (field.input.tagName === "INPUT" && field.missing.includes(text))) return NaN;
  if (field.codes) return field.codes.get(text) ?? UNSEEN;
  const reader = { date: readDate, duration: readElapsed, time: readElapsed }[field.kind] ?? readNumber;
  const value = reader(text);
  return field.kind !== "category" && field.missing.includes(value) ? NaN : value;
}

function branchTaken(node, value) {
  if (Number.isNaN(value)) return model.missing[node];
  if (node in model.routes) return model.routes[node][value] ?? model.unseen[node];
  return Number(value > model.threshold[node]);
}

// The leaves that a case reaches, the deciding one first. Each is the last of a chain of steps.
function reach(values) {
  const steps = [{ node: 0, share: 1 }];
  for (const step of steps) {
    const { node, share } = step;
    if (model.column[node] < 0) continue;
    const first = model.firstChild[node];
    const branch = branchTaken(node, values.get(model.column[node]));
    if (branch !== BLEND) steps.push({ node: first + branch, share, before: step });
    for (let child = first; branch === BLEND && child < model.firstChild[node + 1]; child++) {
      const part = model.share[child];
      if (part > 0) steps.push({ node: child, share: share * part, before: step });
    }
  }
  const ends = steps.filter((step) => model.column[step.node] < 0);
  const largest = ends.reduce((most, end) => Math.max(most, end.share), 0);
  const rank = (end) => Math.min(end.share, largest - model.shareTie);
  ends.sort((a, b) => rank(b) - rank(a) || model.rule[a.node] - model.rule[b.node]);
  return { steps, ends };
}

function decide(values) {
  const { steps, ends } = reach(values);
  if (!model.chance) return { steps, ends, label: model.label[ends[0].node] }; // It is a number.
  const chances = model.classes.map(() => 0);
  for (const { node, share } of ends) {
    for (let at = model.firstChance[node]; at < model.firstChance[node + 1]; at++) {
      chances[model.chanceClass[at]] += share * model.chance[at];
    }
  }
  let label = model.label[ends[0].node];
  if (ends.length > 1) {
    const barred = model.cutoff === null ? -1 : model.positive;
    label = barred === 0 ? 1 : 0;
    chances.forEach((chance, at) => {
      if (at !== barred && chance - chances[label] > model.classTie) label = at;
    });
    if (chances[barred] >= model.cutoff) label = barred;
  }
  return { steps, ends, chances, label };
}

function percent(share) {
  const gap = 100 * Math.min(share, 1 - share);
  if (gap < 1e-9) return share < 0.5 ? "0%" : "100%";
  const decimals = Math.max(1, 1 - Math.floor(Math.log10(gap)));
  const digits = { minimumFractionDigits: 1, maximumFractionDigits: decimals };
  return `${(100 * share).toLocaleString("en", { ...digits, roundingMode: "halfEven" })}%`;
}

function pathOf(end, values) {
  const list = element("ol", {});
  for (let step = end; step.before; step = step.before) {
    const value = values.get(model.column[step.before.node]);
    const routes = model.routes[step.before.node];
    const unnamed = routes && !(value in routes) ? " (training sent no such value here)" : "";
    const note = Number.isNaN(value) ? " (left empty)" : unnamed;
    const words = model.words[step.node];
    list.prepend(element("li", {}, words, element("span", { className: "quiet" }, note)));
  }
  return list;
}

function describe({ ends, chances, label }, values) {
  const parts = [
    element(
      "p", {},
      model.opening,
      element("strong", { id: "prediction" }, model.classes[label]),
      ...(chances ? [`, with ${model.chanceName} `, element("span", { id: "probability" }, percent(chances[label]))] : []),
      ends.length > 1 ? `, from a blend of ${ends.length} rules` : "",
    ),
  ];
  if (model.decision && (model.cutoff !== null || chances[label] < 0.5)) {
    parts.push(element("p", { id: "decision" }, model.decision));
  }
  ends.slice(0, RULES_LISTED).forEach((end, at) => {
    const number = element("b", { className: "rule" }, `Rule ${model.rule[end.node]}`);
    const answer = model.classes[model.label[end.node]];
    const share = ends.length > 1 ? ` says ${answer}, and has ${percent(end.share)} of the vote` : "";
    const observed = element("span", { className: "quiet" }, ` (${model.observed[end.node]})`);
    parts.push(element("div", {}, number, share, observed));
    if (at < PATHS_SPELLED) parts.push(pathOf(end, values));
  });
  const rest = ends.slice(RULES_LISTED);
  if (rest.length) {
    const share = percent(rest.reduce((sum, end) => sum + end.share, 0));
    const count = rest.length > 1 ? `${rest.length} more rules have` : "1 more rule has";
    parts.push(element("div", { className: "quiet" }, `${count} the other ${share}.`));
  }
  return parts;
}

function answerForm(touched) {
  const values = new Map();
  const faults = [];
  for (const field of model.fields) {
    try {
      values.set(field.column, read(field));
    } catch (error) {
      faults.push(element("p", { className: "caution" }, `${field.title}: ${error.message}`));
    }
    field.input.setAttribute("aria-invalid", !values.has(field.column));
  }
  const decision = faults.length ? null : decide(values);
  const nodes = decision?.steps.map((step) => step.node) ?? [];
  const asked = new Set(nodes.map((node) => model.column[node]));
  for (const field of model.fields) {
    field.input.parentElement.classList.toggle("asked", asked.has(field.column));
  }
  const parts = decision ? describe(decision, values) : faults;
  const untouched = [element("p", { className: "quiet" }, "With every field empty:"), parts[0]];
  untouched.push(...parts.filter((part) => part.id === "decision"));
  document.getElementById("answer").replaceChildren(...(touched ? parts : untouched));
  // A blend can reach most of a large tree, which would then all spring open.
  const unfold = decision?.ends.length <= PATHS_SPELLED;
  const deciding = new Set();
  for (let step = decision?.ends[0]; step; step = step.before) deciding.add(model.shownAs[step.node]);
  markPath(new Set(touched ? nodes.map((node) => model.shownAs[node]) : []), unfold, touched ? deciding : new Set());
}

for (const field of model.fields) {
  field.input = document.getElementById(`column-${field.column}`);
  field.codes &&= new Map(field.codes);
}
if (model.fields.length) {
  document.forms[0].addEventListener("input", () => answerForm(true));
  document.forms[0].addEventListener("submit", (event) => event.preventDefault());
  // The fields are emptied only after the event.
  document.forms[0].addEventListener("reset", () => setTimeout(() => answerForm(false)));
  answerForm(false);
}
