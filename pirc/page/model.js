"use strict";
// Reads back the data that document.py wrote. Nothing here draws.

const ABSENT = -1;
const [SAME, CHANGED, UNPAIRED] = [0, 1, 2];
const [BEFORE, AFTER] = [0, 1];
const NO_LAYER = "(no layer)";

const readJson = (id) => JSON.parse(document.getElementById(id).textContent);
const index = readJson("index");
const versions = index.versions;
versions.forEach((version, number) => {
  version.number = number;
  version.parent = versions[version.parent] ?? null;
  version.counts ??= [0, 0, 0];
  version.hasChanges = version.counts.some(Boolean);
});

/** Calls `make` once for each key. */
function memoized(make) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, make(key))).get(key);
}

/** The text of a line that was stored as a template's number and what fills its holes. */
function expand(stored) {
  const [template, ...holes] = stored.split(" ");
  return index.templates[template].map((piece, place) => piece + (holes[place] ?? "")).join("");
}

const TOKEN_KINDS = Object.keys(index.tokens);
const TOKEN = new RegExp(TOKEN_KINDS.map((kind) => `(${index.tokens[kind]})`).join("|"), "g");

/** Splits a line into `{kind, text, start}`. Text that needs no colour has the kind "". */
function tokenize(line) {
  const tokens = [];
  let done = 0;
  for (const found of line.matchAll(TOKEN)) {
    if (found.index > done) tokens.push({ kind: "", text: line.slice(done, found.index), start: done });
    const kind = TOKEN_KINDS.find((_, place) => found[place + 1] !== undefined);
    tokens.push({ kind, text: found[0], start: found.index });
    done = found.index + found[0].length;
  }
  return done < line.length ? [...tokens, { kind: "", text: line.slice(done), start: done }] : tokens;
}

/** The lines of one program. */
class Listing {
  constructor(number) {
    Object.assign(this, readJson(`listing-${number}`));
  }

  text(row, isFull) {
    return expand((isFull ? this.full : this.compact)[row]);
  }

  holdsOp(row) {
    return this.kinds[row] !== "-";
  }

  /** Whether the compact text shows this op only inside the ops that use it. */
  isInlined(row) {
    return this.kinds[row] === "i";
  }

  /** Whether the line is an op, and no input or output. */
  computes(row) {
    return this.kinds[row] === "o" || this.isInlined(row);
  }

  layer(row) {
    return index.layers[this.layers[row] ?? 0] || NO_LAYER;
  }

  isInLayer(row, layer) {
    return this.holdsOp(row) && `${this.layer(row)}/`.startsWith(`${layer}/`);
  }

  /** The values that a line defines: an op's results, or a block's arguments. */
  definitions(row) {
    const [template, ...holes] = this.full[row].split(" ");
    if (!this.holdsOp(row)) return holes;
    return holes.slice(0, index.templates[template].findIndex((piece) => piece.includes(") =")));
  }

  /** The lines in which a value appears. */
  rowsWith(value) {
    const rows = [];
    this.full.forEach((stored, row) => {
      if (stored.includes(value) && stored.split(" ").includes(value)) rows.push(row);
    });
    return rows;
  }

  definingRow(value) {
    return this.rowsWith(value).find((row) => this.definitions(row).includes(value)) ?? ABSENT;
  }
}

const listingNumbered = memoized((number) => new Listing(number));
const listingOf = (version) => listingNumbered(version.listing);

/** The line of the user's file that a row has. */
function lineNumber(version, row) {
  const [start, line] = version.numbers.findLast(([first]) => first <= row);
  return line + row - start;
}

/** The rows of the side-by-side view, each `{kind, lines: [before, after]}`. */
const rowsOf = memoized((version) => {
  const runs = version.runs ?? [[SAME, ABSENT, 0, listingOf(version).full.length]];
  const later = (start, step) => (start === ABSENT ? ABSENT : start + step);
  return runs.flatMap(([kind, before, after, count]) =>
    Array.from({ length: count }, (_, step) => ({ kind, lines: [later(before, step), later(after, step)] })),
  );
});

/** The line on the other side that is the same op, and the kind of their row. */
function counterpart(version, side, row) {
  for (const [kind, ...rest] of version.runs) {
    const step = row - rest[side];
    if (kind !== UNPAIRED && step >= 0 && step < rest[2]) return { kind, row: rest[1 - side] + step };
  }
  return null;
}

/** What a value on one side of a pass is on the other, as `{name, event}`. The name is null if it has none there. */
function across(version, side, name) {
  const sides = [listingOf(version.parent), listingOf(version)];
  if (sides[0] === sides[1] && !version.hasChanges) return { name, event: "" };
  const [here, there] = [sides[side], sides[1 - side]];
  const row = here.definingRow(name);
  const other = row === ABSENT ? null : counterpart(version, side, row);
  const twin = other && there.definitions(other.row)[here.definitions(row).indexOf(name)];
  if (twin) return { name: twin, event: other.kind === CHANGED ? "changed" : "" };
  const link = version.successors?.find((pair) => pair[side] === name);
  if (link) return { name: link[1 - side], event: "replaced" };
  const isArgument = row === ABSENT || !here.holdsOp(row);
  if (isArgument && there.rowsWith(name).length) return { name, event: "" };
  return { name: null, event: side === BEFORE ? "removed" : "added" };
}

/** Follows a value back to where it first appears, and on to the end. Gives `{name, event}` for each version. */
function trailOf(start, name) {
  const trail = new Map([[start, { name, event: "" }]]);
  for (let version = start; version.parent; version = version.parent) {
    const earlier = across(version, AFTER, trail.get(version).name);
    trail.get(version).event = earlier.event;
    if (!earlier.name) break;
    trail.set(version.parent, { name: earlier.name, event: "" });
  }
  for (const version of versions) {
    const known = trail.get(version.parent)?.name;
    if (known && !trail.has(version)) trail.set(version, across(version, BEFORE, known));
  }
  return trail;
}
