// A model exported by dgp. It runs as a plain script or as a CommonJS module, and needs nothing else.
// To `import` it, export the model as "esm", or to a file that ends in .mjs.
//
// predict(row) gives a label and predictProba(row) each label's probability. A row is an object from column
// names to values, with null or NaN for a missing one. Each test's band reaches up to and includes its cut, or
// holds the categories in its group, which `columns` numbers.
var { classes, predict, predictProba, walk } = (() => {
"use strict";

const MODEL = {};

const ISO_DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const DECIMAL = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i;
const THOUSANDS = /^[+-]?[1-9]\d{0,2}\.\d{3}(e.*)?$/i;
const FORMULAS = {
  weekday: (seconds) => (new Date(1000 * seconds).getUTCDay() + 6) % 7,
  month: (seconds) => new Date(1000 * seconds).getUTCMonth(),
  hour: (seconds) => new Date(1000 * seconds).getUTCHours(),
};
const keys = new Map(MODEL.columns.map((column) => [column, column.keys?.map((pairs) => new Map(pairs))]));

function predict(row) {
  const { points } = walk(row);
  if (MODEL.unit) return ((MODEL.has_floor ? Math.max(points[0], 0) : points[0]) * MODEL.unit[0]) / MODEL.unit[1];
  const merit = (i) => points[i] + MODEL.bonus[i];
  return MODEL.classes[MODEL.preference.reduce((best, i) => (merit(i) > merit(best) ? i : best))];
}

function predictProba(row) {
  const logits = walk(row).points.map((own, i) => own * MODEL.scale + MODEL.offsets[i]);
  const best = Math.max(...logits);
  const odds = logits.map((own) => Math.exp(own - best));
  const total = odds.reduce((a, b) => a + b);
  return Object.fromEntries(MODEL.classes.map((label, i) => [label, odds[i] / total]));
}

// Gives the `totals`, each class's `points`, and a Map of what the row `passed`: from each of a scorecard's tests
// to its band, or from each of a graph's nodes to the next.
function walk(row) {
  const values = new Map(MODEL.columns.map((column) => [column.name, value(row, column)]));
  for (const { name, formula, of } of MODEL.derived) {
    const given = of.map((source) => values.get(source));
    values.set(name, given.includes(null) ? null : FORMULAS[formula](...given));
  }
  const passed = new Map();
  let totals = MODEL.start;
  for (const points of MODEL.tests ? bands(values, passed) : votes(values, passed)) {
    totals = totals.map((own, i) => (MODEL.multiplies ? own * points[i] : own + points[i]));
  }
  return { totals: [...totals], points: MODEL.ranks?.map((rank) => rank * totals[0] + 0) ?? [...totals], passed };
}

function* bands(values, passed) {
  for (const [number, test] of MODEL.tests.entries()) {
    if (test.only_if.every((condition) => condition.among.includes(branch(condition, values)))) {
      passed.set(number, branch(test, values));
      yield test.bands[passed.get(number)].points;
    }
  }
}

// From each root in turn, the row follows links until it meets a node again.
function* votes(values, passed) {
  let count = 0;
  for (let number of MODEL.roots) {
    while (number !== null && !passed.has(number) && count !== MODEL.max_votes) {
      const node = MODEL.nodes[number];
      if (node.points) count += 1;
      if (node.points) yield node.points;
      const next = node.points ? node.next : node.next[branch(node, values)];
      passed.set(number, count === MODEL.max_votes ? null : next);
      number = next;
    }
  }
}

function branch({ column, cuts, groups, otherwise, missing }, values) {
  const own = values.get(column);
  if (own === null) return missing;
  const found = cuts ? cuts.findIndex((cut) => own <= cut) : groups.findIndex((group) => group.includes(own));
  return found < 0 ? (otherwise ?? cuts.length) : found;
}

// A category as its number, a number as itself, a date as whole seconds since 1970, or null.
function value(row, column) {
  const { kind, name } = column;
  if (!Object.prototype.hasOwnProperty.call(row, name)) throw new Error(`The row lacks the column "${name}".`);
  const cell = row[name];
  if (cell === null || cell === undefined || Number.isNaN(cell)) return null;
  if (kind === "category") return category(cell, column);
  const bare = typeof cell === "string" ? cell.trim() : cell;
  if (typeof bare === "string" && [...MODEL.gaps, ...column.gaps].includes(bare.toLowerCase())) return null;
  const result = kind === "date" ? seconds(bare) : amount(bare, column);
  if (Number.isFinite(result)) return kind === "number" && column.missing.includes(result) ? null : result;
  const wanted = kind === "number" ? "finite numbers" : "dates (as text: YYYY-MM-DD)";
  throw new Error(`Column "${name}" should hold ${wanted}, but it has "${cell}".`);
}

// The tables are for the text as it is, without spaces around it, and also in lower case.
function category(cell, column) {
  const tables = keys.get(column);
  const isNumeral = column.numbers && DECIMAL.test(cell) && !tables[2].has(spelling(cell));
  const text = spelling(isNumeral ? Number(cell) : cell);
  const bare = text.replace(/^ +| +$/g, "");
  const forms = [text, bare, bare.toLowerCase()];
  const level = tables.findIndex((table, i) => table.has(forms[i]));
  return level < 0 ? -1 : tables[level].get(forms[level]);
}

// Categories are matched as Python spells them.
function spelling(cell) {
  if (typeof cell === "boolean") return cell ? "True" : "False";
  if (typeof cell !== "number") return String(cell);
  if (!Number.isFinite(cell)) return cell > 0 ? "inf" : "-inf";
  if (Number.isInteger(cell)) return String(BigInt(cell));
  return Math.abs(cell) < 1e-4 ? cell.toExponential().replace(/e-(\d)$/, "e-0$1") : String(cell);
}

// Text must be a plain number, perhaps in the unit of training. Where that had decimal commas, 9.000 is none.
function amount(cell, { unit, decimal }) {
  if (typeof cell !== "string") return typeof cell === "object" ? NaN : Number(cell);
  const start = cell.startsWith(unit) ? unit.length : 0;
  const text = cell.slice(start, !start && cell.endsWith(unit) ? cell.length - unit.length : undefined).trim();
  return DECIMAL.test(text) && !(decimal === "," && THOUSANDS.test(text)) ? Number(text) : NaN;
}

// Date.parse alone would read text without a zone as local time, and 30 February as March.
function seconds(cell) {
  if (cell instanceof Date) return Math.floor(cell.getTime() / 1000);
  const [, day, time = "00:00", zone = "Z"] = ISO_DATE.exec(cell) ?? [];
  if (!new Date(day).toJSON()?.startsWith(day)) return NaN;
  const offset = zone === "Z" ? zone : `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}`;
  return Date.parse(`${day}T${time}${offset}`) / 1000;
}

return { classes: MODEL.classes, predict, predictProba, walk };
})();

if (typeof module !== "undefined") module.exports = { classes, predict, predictProba, walk };
