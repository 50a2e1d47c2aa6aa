// A decision graph exported by dgp. It runs as a plain script or as a CommonJS module, and needs nothing else.
//
// predict(row) gives a label and predictProba(row) each label's probability. A row is an object from column
// names to values, with null or NaN for a missing one.
var { classes, predict, predictProba, walk } = (() => {
"use strict";

const MODEL = {};

const ISO_DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const DECIMAL = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i;
const groups = MODEL.nodes.map((node) => node.groups?.map((group) => new Set(group)));

function predict(row) {
  const points = walk(row).points.map((own, i) => own + MODEL.bonus[i]);
  return MODEL.classes[MODEL.preference.reduce((best, i) => (points[i] > points[best] ? i : best))];
}

function predictProba(row) {
  const { points } = walk(row);
  const best = Math.max(...points);
  const odds = points.map((own, i) => Math.exp((own - best) * MODEL.scale + MODEL.ties[i]));
  const total = odds.reduce((a, b) => a + b);
  return Object.fromEntries(MODEL.classes.map((label, i) => [label, odds[i] / total]));
}

// From each root in turn, the row follows links until it meets a node again.
// Gives each class's points, and a Map from each node passed to the node that it led to.
function walk(row) {
  const values = new Map(MODEL.columns.map(([name, kind]) => [name, value(row, name, kind)]));
  const points = [...MODEL.base];
  const passed = new Map();
  let votes = 0;
  for (let number of MODEL.roots) {
    while (number !== null && !passed.has(number) && votes !== MODEL.max_votes) {
      const node = MODEL.nodes[number];
      node.points?.forEach((amount, i) => (points[i] += amount));
      if (node.points) votes += 1;
      const next = node.points ? node.next : node.next[branch(number, values.get(node.column))];
      passed.set(number, votes === MODEL.max_votes ? null : next);
      number = next;
    }
  }
  return { points, passed };
}

function branch(number, value) {
  const { cuts, missing } = MODEL.nodes[number];
  if (value === null) return missing;
  const found = cuts ? cuts.findIndex((cut) => value <= cut) : groups[number].findIndex((set) => set.has(value));
  return found < 0 ? (cuts ?? groups[number]).length : found;
}

// A category as text, a number as itself, a date as whole seconds since 1970, or null.
function value(row, name, kind) {
  if (!Object.prototype.hasOwnProperty.call(row, name)) throw new Error(`The row lacks the column "${name}".`);
  const cell = row[name];
  if (cell === null || cell === undefined || Number.isNaN(cell)) return null;
  if (kind === "category") return spelling(cell);
  const result = kind === "date" ? seconds(cell) : amount(cell);
  if (Number.isFinite(result)) return result;
  const wanted = kind === "number" ? "finite numbers" : "dates (as text: YYYY-MM-DD)";
  throw new Error(`Column "${name}" should hold ${wanted}, but it has "${cell}".`);
}

// Categories are matched as Python spells them.
function spelling(cell) {
  if (typeof cell === "boolean") return cell ? "True" : "False";
  if (typeof cell !== "number") return String(cell);
  if (Number.isInteger(cell)) return String(BigInt(cell));
  return Math.abs(cell) < 1e-4 ? cell.toExponential().replace(/e-(\d)$/, "e-0$1") : String(cell);
}

// Number() alone would take "" and [] for 0.
function amount(cell) {
  return typeof cell === "object" || (typeof cell === "string" && !DECIMAL.test(cell)) ? NaN : Number(cell);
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
