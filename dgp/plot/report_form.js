// The form. What is typed goes to the exported model as it is, so the answer is that model's, or there is none.
const form = document.querySelector("form");
const controls = [...form.querySelectorAll("input, select")];
const show = (id, text) => document.getElementById(id)?.replaceChildren(text);
const grouped = (value) => value.toLocaleString("en", { maximumSignificantDigits: 10 });
const ADVICE = {
  number: "Write a plain number, such as 0.5 or 1200.",
  date: "Write a date, such as 2024-12-31 or 2024-12-31 14:30.",
};

function cell({ kind, categories }, control) {
  if (kind !== "category") return control.value.trim() || null;
  let other = "(any other)";
  while (categories.includes(other)) other += "?";
  return [null, ...categories, other][control.selectedIndex];
}

function isReadable({ column }, value) {
  try {
    walk(Object.fromEntries(FORM.fields.map((field) => [field.column, field.column === column ? value : null])));
    return true;
  } catch {
    return false;
  }
}

// Text that the model has accepted, as a number to compare with the training range. No answer rests on it.
function position({ kind, unit }, text) {
  if (kind === "number") {
    const bare = text.endsWith(unit) ? text.slice(0, text.length - unit.length) : text;
    return Number(text.startsWith(unit) ? text.slice(unit.length) : bare);
  }
  const [, time = "00:00", zone = "Z"] = /^(?:.([\d:.]+)(.+)?)?$/.exec(text.slice(10));
  return Math.floor(Date.parse(`${text.slice(0, 10)}T${time}${zone.length === 3 ? `${zone}:00` : zone}`) / 1000);
}

// A field's state, and what to say beneath it.
function check(field, value) {
  if (value === null) return ["missing", ""];
  if (field.kind === "category") {
    const isNew = field.is_complete && !field.categories.includes(value);
    return isNew ? ["outside", "Training had no other category."] : ["", ""];
  }
  if (!isReadable(field, value)) return ["unread", `Cannot read “${value}”. ${ADVICE[field.kind]}`];
  const at = field.gaps.includes(value.toLowerCase()) ? null : position(field, value);
  if (at === null || (field.kind === "number" && field.missing.includes(at))) return ["missing", "Read as missing."];
  const isOutside = field.span && (at < field.span[0] || at > field.span[1]);
  return isOutside ? ["outside", `Outside the training range, ${field.range}.`] : ["", ""];
}

function stepsOf(passed) {
  const steps = [];
  for (const [at, next] of passed) {
    const id = [`n${at}`, linkId(at, next)].find((key) => key in FORM.steps);
    const step = FORM.steps[id];
    if (step?.text) steps.push({ ...step, id, rule: step.rule ?? steps.at(-1).rule });
    else if (step && !steps.at(-1).points) steps.at(-1).points = step.points;
    else if (step) steps.push({ ...step, id, rule: steps.at(-1).rule, text: "always" });
  }
  return steps;
}

const linkId = (at, next) => `n${at}-${next === null ? "end" : `n${next}`}`;

const add = (parent, tag, className, textContent = "") =>
  parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));

function typed(field, states) {
  const control = controls[field];
  const text = states[field] === "missing" ? "missing" : (control?.selectedOptions?.[0].text ?? control?.value);
  return control ? `${FORM.fields[field].label}: ${text}` : "";
}

function listBands(steps, states) {
  for (const { rule, text, field, points } of FORM.start ? [{ text: "start", points: FORM.start }, ...steps] : steps) {
    const row = document.querySelector("#steps tbody").insertRow();
    add(row, "th", "", rule);
    add(add(row, "td", "text", text), "small", "", typed(field, states));
    add(row, "td", "votes", points);
  }
}

// A box for each step, joined by arrows. A gap is a jump to the next numbered rule.
function drawPath(steps, states, passed) {
  const path = document.getElementById("path");
  if (FORM.start) add(path, "p", "note", `Start with ${FORM.start}.`);
  steps.forEach(({ rule, text, field, points, id }, i) => {
    const node = Number(/\d+/.exec(id)[0]);
    const box = add(path, "div", i && FORM.steps[id].rule?.match(/\d/) && !leadsTo(passed, node) ? "step anew" : "step");
    add(box, "span", "number", i + 1);
    add(add(box, "span", "text", text), "small", "", [`rule ${rule}`, typed(field, states)].filter(Boolean).join("; "));
    add(box, "b", "votes", points);
  });
  const votes = steps.filter((step) => step.points).length;
  add(path, "p", "note", votes === FORM.maxVotes ? `Stop: that makes ${votes} of ${votes} votes.` : "Stop: no numbered rule is left.");
}

const leadsTo = (passed, node) => [...passed.values()][[...passed.keys()].indexOf(node) - 1] === node;

function interval(prediction, passed) {
  const { edges, intervals, is_relative, widenings } = FORM.errors;
  const factor = widenings.reduce((all, [test, band, own]) => (passed.get(test) === band ? all * own : all), 1);
  const reaches = intervals[edges.filter((edge) => edge <= prediction).length];
  const ends = reaches.map((reach) => Math.max(prediction + reach * factor * (is_relative ? prediction : 1), FORM.floor ?? -Infinity));
  const [low, high] = ends.map((end) => end.toLocaleString("en", Math.abs(end) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 }));
  return `80% of true values lie from ${low} to ${high}.`;
}

function answer(row, states) {
  const { totals, points, passed } = walk(row);
  const label = predict(row);
  if (!classes.length) show("prediction", grouped(label));
  if (FORM.errors) show("interval", interval(label, passed));
  if (FORM.total !== null) show("total", grouped((totals[FORM.total] * FORM.unit[0]) / FORM.unit[1]));
  for (const line of document.querySelectorAll("tr.class")) {
    const at = line.dataset.place;
    const percent = `${(100 * predictProba(row)[classes[at]]).toFixed(1)}%`;
    line.querySelector(".points")?.replaceChildren(points[at]);
    line.querySelector(".share").textContent = percent;
    line.querySelector(".bar").style.width = percent;
    if (classes[at] === label) show("prediction", line.cells[0].textContent);
  }
  const ids = [...passed].map(([at, next]) => [`n${at}`, FORM.isCard ? `n${at}-${next}` : linkId(at, next)]);
  const steps = FORM.isCard ? ids.map(([, id]) => FORM.steps[id]) : stepsOf(passed);
  (document.getElementById("path") ? drawPath : listBands)(steps, states, passed);
  light(new Set(ids.flat()), FORM.isCard ? [] : steps.map((step) => step.id));
}

function light(ids, numbered) {
  for (const band of document.querySelectorAll("#card .band")) band.classList.toggle("applies", ids.has(band.dataset.band));
  picture.light(ids, numbered);
}

function update() {
  const cells = FORM.fields.map((field, i) => cell(field, controls[i]));
  const states = FORM.fields.map((field, i) => {
    const [state, remark] = check(field, cells[i]);
    controls[i].parentNode.className = `field ${state}`;
    controls[i].setAttribute("aria-invalid", state === "unread");
    controls[i].nextElementSibling.textContent = remark;
    return state;
  });
  const listed = (title, state) => {
    const names = FORM.fields.filter((_, i) => states[i] === state).map((field) => field.label);
    return names.length ? `${title}: ${names.join(", ")}. ` : "";
  };
  const isEmpty = cells.length > 0 && cells.every((value) => value === null);
  const refusal = isEmpty ? "Fill in a row to see its prediction and its steps." : listed("No prediction. Cannot read", "unread");
  show("status", refusal || listed("Counted as missing", "missing") + listed("Unlike any training row", "outside"));
  show("prediction", "");
  document.querySelector("#steps tbody, #path").replaceChildren();
  document.getElementById("try").classList.toggle("has-answer", !refusal);
  if (!refusal) return answer(Object.fromEntries(FORM.fields.map((field, i) => [field.column, cells[i]])), states);
  light(new Set(), []);
}

form.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update)); // the fields are emptied after this event
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("pageshow", update); // after the browser has put back what was typed before a reload
