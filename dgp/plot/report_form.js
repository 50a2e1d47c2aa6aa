// The form. What is typed goes to the exported model as it is, so the answer is that model's, or there is none.
const form = document.querySelector("form");
const controls = [...form.querySelectorAll("input, select")];
const show = (id, text) => document.getElementById(id)?.replaceChildren(text);
const grouped = (value) => value.toLocaleString("en", { maximumFractionDigits: 20 });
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

function addStep(number, text, detail, points) {
  const row = document.querySelector("#steps tbody").insertRow();
  const add = (parent, tag, className, textContent) =>
    parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
  row.className = points ? "" : "idle";
  add(row, "th", "", number);
  add(add(row, "td", "text", text), "small", "", detail);
  add(row, "td", "votes", points ?? "");
}

function listSteps(steps, states) {
  if (FORM.start) addStep("", "start", "", FORM.start);
  steps.forEach(({ rule, text, field, answer, points }, i) => {
    const control = controls[field];
    const typed = states[field] === "missing" ? "missing" : (control?.selectedOptions?.[0].text ?? control?.value);
    const value = control ? `${FORM.fields[field].label}: ${typed}` : "";
    if (FORM.isPage) addStep(rule, text, `${answer} (${value})`, points);
    else addStep(i + 1, text, [`rule ${rule}`, value].filter(Boolean).join("; "), points);
  });
  const applied = new Set(steps.filter((step) => FORM.isPage && step.points).map((step) => step.rule));
  for (const line of document.querySelectorAll("#lines tbody tr")) {
    line.classList.toggle("applies", applied.has(line.cells[0].textContent));
  }
}

function answer(row, states) {
  const { points, passed } = walk(row);
  const [label, shares] = [predict(row), predictProba(row)];
  if (classes.length === 1) show("prediction", grouped(label));
  if (FORM.counted !== null) show("total", grouped((points[FORM.counted] * FORM.unit[0]) / FORM.unit[1]));
  document.querySelectorAll("tr.class").forEach((line, i) => {
    const percent = `${(100 * shares[classes[i]]).toFixed(1)}%`;
    line.querySelector(".points")?.replaceChildren(points[i]);
    line.querySelector(".share").textContent = percent;
    line.querySelector(".bar").style.width = percent;
    if (classes[i] === label) show("prediction", line.cells[0].textContent);
  });
  const steps = stepsOf(passed);
  listSteps(steps, states);
  const ids = new Set([...passed].flatMap(([at, next]) => [`n${at}`, linkId(at, next)]));
  picture.light(ids, FORM.isPage ? [] : steps.map((step) => step.id));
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
  document.querySelector("#steps tbody").replaceChildren();
  document.getElementById("try").classList.toggle("has-answer", !refusal);
  if (!refusal) return answer(Object.fromEntries(FORM.fields.map((field, i) => [field.column, cells[i]])), states);
  for (const line of document.querySelectorAll("#lines .applies")) line.classList.remove("applies");
  picture.light(new Set(), []);
}

form.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update)); // the fields are emptied after this event
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("pageshow", update); // after the browser has put back what was typed before a reload
