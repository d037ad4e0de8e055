// Draws the page, and handles clicks and keys. Text from a program reaches the page only as text nodes.

const CONTEXT = 3; // unchanged rows around a change
const CHUNK = 60; // rows that are drawn together, once they come near the window
const ROW_HEIGHT = 19;
const CONTROL = /[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const byId = (id) => document.getElementById(id);
const code = byId("code");
const isIdle = (version) => Boolean(version.parent) && !version.hasChanges && !version.notes.length;
const listed = versions.filter((version) => version.listed);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// All of this but the trail is in the page's address.
const state = { version: null, row: null, value: null, trail: new Map(), layer: "", query: "", full: false, all: false };
let view = null; // the rows of the chosen version, and which of them are drawn
const openLayers = new Set();

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  const spelt = (text) => text.replace(CONTROL, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
  node.append(...children.filter(Boolean).map((child) => (typeof child === "string" ? spelt(child) : child)));
  return node;
}

function button(className, label, onclick) {
  return Object.assign(element("button", className, label), { onclick });
}

// The address

function address(version = state.version, row = state.row) {
  const value = state.value && `${state.value.version.number}:${state.value.name}`;
  const { layer, query, full, all } = state;
  const fields = { pass: `${version.number}`, row: row === null ? "" : `${row}`, value, layer, query, full, all };
  return `#${new URLSearchParams(Object.entries(fields).filter(([, given]) => given))}`;
}

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [, number, name] = /^(\d+):(%.+)/.exec(fields.get("value") ?? "") ?? [];
  const firstFinding = listed.find((version) => version.notes.some(isAlarm));
  const firstChange = listed.find((version) => version.hasChanges);
  const asked = versions[parseInt(fields.get("pass"))];
  state.version = asked ?? firstFinding ?? firstChange ?? listed[0];
  state.row = rowsOf(state.version)[parseInt(fields.get("row"))] ? parseInt(fields.get("row")) : null;
  state.layer = fields.get("layer") ?? "";
  state.query = byId("search").value = fields.get("query") ?? "";
  state.full = fields.has("full");
  state.all = fields.has("all");
  chooseValue(versions[number] ? { version: versions[number], name } : null);
  view = new View();
  if (state.row === null && state.value) state.row = view.valueRows()[0] ?? null;
  if (state.row === null && state.layer) state.row = view.firstOfLayer();
  drawAll();
  drawLayers();
  if (state.row === null) code.scrollTop = 0;
  else view.scrollTo(state.row);
  byId("passes").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

function chooseValue(value) {
  if (value?.version === state.value?.version && value?.name === state.value?.name) return;
  state.value = value;
  state.trail = value ? trailOf(value.version, value.name) : new Map();
}

/** Changes the state, and draws again with `anchor`, a row, where it is now in the window. */
function update(changes, anchor = view.topRow()) {
  const offset = view.offsetOf(anchor);
  Object.assign(state, changes);
  history.replaceState(null, "", address());
  drawAll();
  if (anchor !== null) view.scrollTo(anchor, offset);
}

function goToPass(version) {
  history.pushState(null, "", address(version, null));
  readAddress();
  code.focus();
}

function goToRow(row) {
  if (row === undefined || row === null) return;
  update({ row }, row);
}

// The code

class View {
  constructor() {
    const { version } = state;
    this.rows = rowsOf(version);
    this.versions = [version.parent, version];
    this.listings = this.versions.map((each) => each && listingOf(each));
    const isSplit = version.parent && (version.hasChanges || version.listing !== version.parent.listing);
    this.sides = isSplit ? [BEFORE, AFTER] : [AFTER];
    this.notes = new Map();
    for (const note of version.notes.filter((each) => each.row !== null)) {
      const key = `${isSplit ? note.side : AFTER}:${note.row}`;
      this.notes.set(key, [...(this.notes.get(key) ?? []), note]);
    }
    this.unfolded = new Set();
    this.chunks = [];
    this.observer = null;
  }

  notesAt(side, line) {
    return this.notes.get(`${side}:${line}`) ?? [];
  }

  /** The rows in which some side has a line that passes the test. */
  rowsWhere(test) {
    const passes = ({ lines }) => this.sides.some((side) => lines[side] !== ABSENT && test(side, lines[side]));
    return [...this.rows.keys()].filter((row) => passes(this.rows[row]));
  }

  hasNotes(row) {
    return this.notes.size > 0 && this.sides.some((side) => this.notesAt(side, this.rows[row].lines[side]).length);
  }

  /** The first row of each change, and each row with a remark or a finding. */
  stops() {
    const differs = (row) => row >= 0 && this.rows[row].kind !== SAME;
    return [...this.rows.keys()].filter((row) => (differs(row) && !differs(row - 1)) || this.hasNotes(row));
  }

  valueOn(side) {
    return state.trail.get(this.versions[side])?.name;
  }

  /** The rows that define or use the chosen value. */
  valueRows() {
    const linesOn = (side) => (this.valueOn(side) ? this.listings[side].rowsWith(this.valueOn(side)) : []);
    const lines = [BEFORE, AFTER].map((side) => new Set(linesOn(side)));
    return this.rowsWhere((side, line) => lines[side].has(line));
  }

  layerRows() {
    return state.layer ? this.rowsWhere((side, line) => this.listings[side].isInLayer(line, state.layer)) : [];
  }

  /** Paddle lists all parameters first, so go to the layer's first computation. */
  firstOfLayer() {
    const rows = this.layerRows();
    return rows.find((row) => this.listings[AFTER].kinds[this.rows[row].lines[AFTER]] === "o") ?? rows[0] ?? null;
  }

  matches(isFull = state.full) {
    const query = state.query.toLowerCase();
    const holdsQuery = (side, line) => this.listings[side].text(line, isFull).toLowerCase().includes(query);
    return query ? this.rowsWhere(holdsQuery) : [];
  }

  /** What to draw, in order: `{row}`, `{heading}` or `{folded: rows}`. */
  items() {
    const marked = new Set([...this.rows.keys()].filter((row) => this.rows[row].kind !== SAME || this.hasNotes(row)));
    const showsAll = state.all || !marked.size;
    for (const row of [...this.valueRows(), state.row]) marked.add(row);
    const isHidden = (row) => !state.full && !marked.has(row) && this.listings[AFTER].isInlined(this.rows[row].lines[AFTER]);
    const rows = [...this.rows.keys()].filter((row) => !isHidden(row));
    const shown = new Set([...this.unfolded, ...this.layerRows()]);
    rows.forEach((row, place) => {
      if (marked.has(row)) rows.slice(Math.max(0, place - CONTEXT), place + CONTEXT + 1).forEach((near) => shown.add(near));
    });
    const items = [];
    let [folded, layer] = [[], NO_LAYER];
    const addRow = (row) => {
      const own = this.layerOf(row);
      if (own && own !== layer && !state.full) items.push({ heading: (layer = own) });
      items.push({ row });
    };
    const endFold = () => {
      if (folded.length > 2) items.push({ folded });
      else folded.forEach(addRow);
      if (folded.length > 2) layer = NO_LAYER;
      folded = [];
    };
    for (const row of rows) {
      if (showsAll || shown.has(row)) {
        endFold();
        addRow(row);
      } else folded.push(row);
    }
    endFold();
    return items;
  }

  layerOf(row) {
    const { lines } = this.rows[row];
    const side = lines[AFTER] === ABSENT ? BEFORE : AFTER;
    return this.listings[side].computes(lines[side]) ? this.listings[side].layer(lines[side]) : null;
  }

  /** Only chunks near the window are filled, so the time does not grow with the program. */
  draw() {
    const items = this.items();
    this.observer?.disconnect();
    const fillNear = (entries) => entries.forEach((entry) => entry.isIntersecting && this.fill(entry.target));
    this.observer = new IntersectionObserver(fillNear, { root: code, rootMargin: "800px" });
    this.chunks = [];
    for (let start = 0; start < items.length; start += CHUNK) {
      const chunk = Object.assign(element("div"), { items: items.slice(start, start + CHUNK) });
      chunk.style.height = `${chunk.items.length * ROW_HEIGHT}px`;
      this.observer.observe(chunk);
      this.chunks.push(chunk);
    }
    const lastLine = lineNumber(state.version, this.listings[AFTER].full.length);
    code.style.setProperty("--sides", this.sides.length);
    code.style.setProperty("--gutter", `${String(lastLine).length + 4}ch`);
    code.replaceChildren(...this.chunks);
    this.fill(this.chunks[0]);
  }

  fill(chunk) {
    if (!chunk || chunk.firstChild) return;
    chunk.append(...chunk.items.map((item) => this.drawItem(item)));
    chunk.style.height = "";
  }

  drawItem({ row, heading, folded }) {
    if (heading) {
      const parts = heading.split("/");
      const text = (parts.length > 3 ? ["…", ...parts.slice(-3)] : parts).join(" / ");
      return Object.assign(element("div", "heading", text), { title: heading });
    }
    if (folded) {
      return button("fold", `⋯ ${counted(folded.length, "unchanged line")}`, (event) => {
        const offset = event.target.getBoundingClientRect().top - code.getBoundingClientRect().top;
        folded.forEach((each) => this.unfolded.add(each));
        this.draw();
        this.scrollTo(folded[0], offset);
      });
    }
    const cells = this.sides.flatMap((side) => this.drawSide(row, side));
    const node = element("div", row === state.row ? "row current" : "row", ...cells);
    node.dataset.row = row;
    return node;
  }

  drawSide(row, side) {
    const { kind, lines } = this.rows[row];
    const [line, listing] = [lines[side], this.listings[side]];
    if (line === ABSENT) return [element("div", "number-cell absent"), element("div", "line absent")];
    const unpaired = side === BEFORE ? ["removed", "−"] : ["added", "+"];
    const [tint, sign] = kind === SAME ? ["", " "] : kind === CHANGED ? ["changed", "~"] : unpaired;
    const label = (listing.holdsOp(line) && lineNumber(this.versions[side], line)) || "";
    const number = element("div", `number-cell ${tint}`, `${label} ${sign}`);
    number.classList.toggle("in-layer", Boolean(state.layer) && listing.isInLayer(line, state.layer));
    const other = kind === CHANGED ? this.listings[1 - side].text(lines[1 - side], state.full) : null;
    const text = element("div", `line ${tint}`, ...this.drawTokens(side, line, other));
    text.dataset.side = side;
    if (kind === CHANGED && side === AFTER) text.append(element("div", "note change", expand(state.version.reasons[line])));
    text.append(...this.notesAt(side, line).map(drawNote));
    return [number, text];
  }

  /** If the op changed, `other` is its text on the other side, and the words that this lacks are marked. */
  drawTokens(side, line, other) {
    const text = this.listings[side].text(line, state.full);
    const chosen = this.valueOn(side);
    const role = chosen && this.listings[side].definitions(line).includes(chosen) ? "definition" : "use";
    const shared = other === null ? null : new Set(keyedWords(tokenize(other)));
    const found = state.query ? text.toLowerCase().indexOf(state.query.toLowerCase()) : ABSENT;
    const tokens = tokenize(text);
    const words = shared && keyedWords(tokens);
    return tokens.map(({ kind, text: word, start }, place) => {
      const node = element("span", kind, word);
      if (kind === "value" && word === chosen) node.classList.add(role);
      if (shared && words[place] && !shared.has(words[place])) node.classList.add("differs");
      if (found !== ABSENT && start < found + state.query.length && start + word.length > found) node.classList.add("match");
      return node;
    });
  }

  nodeOf(row) {
    return code.querySelector(`[data-row="${row}"]`);
  }

  /** How far below the top of the window a row is. Undefined if it is out of sight. */
  offsetOf(row) {
    const offset = this.nodeOf(row)?.getBoundingClientRect().top - code.getBoundingClientRect().top;
    return offset > -code.clientHeight / 4 && offset < code.clientHeight - 3 * ROW_HEIGHT ? offset : undefined;
  }

  topRow() {
    const { top } = code.getBoundingClientRect();
    const node = [...code.querySelectorAll(".row")].find((each) => each.getBoundingClientRect().top >= top);
    return node ? Number(node.dataset.row) : null;
  }

  /** Scrolls to a row, or to the next one that is drawn. */
  scrollTo(row, offset = code.clientHeight / 3) {
    const isReached = (item) => item.row >= row;
    const place = this.chunks.findIndex((chunk) => chunk.items.some(isReached));
    if (place < 0) return;
    this.chunks.slice(Math.max(0, place - 1), place + 2).forEach((chunk) => this.fill(chunk));
    const node = this.nodeOf(this.chunks[place].items.find(isReached).row);
    code.scrollTop += node.getBoundingClientRect().top - code.getBoundingClientRect().top - offset;
  }
}

/** Each token with the attribute that it belongs to. Values, ids and punctuation are left empty: they always vary. */
function keyedWords(tokens) {
  let key = "";
  return tokens.map(({ kind, text }) => {
    if (kind === "attribute" || kind === "type") key = text;
    return ["", "value", "comment"].includes(kind) || key === "origin_id" ? "" : `${key} ${text}`;
  });
}

const isAlarm = (note) => note.kind === "unsafe" || note.kind === "error";
const drawNote = (note) => element("div", `note ${note.kind}`, element("b", "", `${note.kind}: `), note.message);

// The panels around the code

function drawAll() {
  drawPasses();
  drawSummary();
  drawSelection();
  byId("form").setAttribute("aria-pressed", state.full);
  byId("unfold").setAttribute("aria-pressed", state.all);
  const found = view.matches();
  const elsewhere = state.query && !found.length && !state.full ? view.matches(true).length : 0;
  const place = found.includes(state.row) ? `${found.indexOf(state.row) + 1} of ` : "";
  const words = elsewhere ? `${counted(elsewhere, "line")} in the full text` : place + counted(found.length, "line");
  byId("found").textContent = state.query ? words : "";
  view.draw();
}

function drawCounts({ counts }, words) {
  const looks = [["plus", "+", "added"], ["minus", "−", "removed"], ["tilde", "~", "changed"]];
  return looks.map(([className, sign, word], place) => {
    const count = counts[place].toLocaleString("en");
    return counts[place] && element("span", className, words ? `${count} ${word}` : sign + count);
  });
}

function offeredVersions() {
  return listed.filter((version) => byId("idle").checked || !isIdle(version) || version === state.version);
}

function drawPasses() {
  const links = offeredVersions().map((version) => {
    const { name, event } = state.trail.get(version) ?? {};
    const alarms = version.notes.filter(isAlarm).length;
    const remarks = !version.hasChanges && version.notes.length > alarms && counted(version.notes.length, "remark");
    const first = element(
      "div",
      "",
      version.label && element("span", "faint", version.label),
      element("span", "name", version.title),
      alarms && element("b", "alarm", `⚠ ${alarms}`),
      ...drawCounts(version),
      version.parent ? remarks && element("span", "faint", remarks) : element("span", "faint", counted(version.ops, "op")),
    );
    const trail = (name || event) && element("span", "trail", [name, event].filter(Boolean).join(" "));
    const second = (version.which || trail) && element("div", "", element("span", "which", version.which), trail);
    const link = element("a", version.parent && !version.hasChanges ? "pass idle" : "pass", first, second);
    link.setAttribute("aria-current", version === state.version);
    link.onclick = (click) => {
      if (click.ctrlKey || click.metaKey || click.shiftKey) return;
      click.preventDefault();
      goToPass(version);
    };
    return Object.assign(link, { href: address(version, null), title: version.title });
  });
  byId("passes").replaceChildren(...links);
}

function drawSummary() {
  const { version } = state;
  const ops = version.parent && version.parent.ops !== version.ops ? `${version.parent.ops.toLocaleString("en")} → ` : "";
  const size = element("span", "faint", ops + counted(version.ops, "op"));
  const idle = version.parent && !version.hasChanges && element("span", "", "No op changed.");
  const notes = version.notes.filter((note) => note.row === null).map(drawNote);
  const parts = [element("b", "", version.title), size, ...drawCounts(version, true), idle, ...notes];
  byId("summary").replaceChildren(...parts.filter(Boolean));
}

function drawSelection() {
  const footer = byId("selection");
  footer.hidden = !state.value;
  if (!state.value) return;
  const [before, after] = [BEFORE, AFTER].map((side) => view.sides.includes(side) && view.valueOn(side));
  const { event } = state.trail.get(state.version) ?? {};
  const name = before && after && before !== after ? `${before} → ${after}` : after || before;
  const side = after ? AFTER : BEFORE;
  const listing = view.listings[side];
  const uses = name ? listing.rowsWith(after || before).filter((row) => !listing.definitions(row).includes(after || before)) : [];
  const words = name ? `${event ? `${event} by this pass; ` : ""}used by ${counted(uses.length, "op")}` : "is not in this pass";
  footer.replaceChildren(
    element("span", "trail", name || state.value.name),
    element("span", "name", words),
    button("", "Definition", actions.d),
    button("", "Next use", actions.u),
    button("", "Clear", actions.Escape),
  );
}

function scaled(count, base, units) {
  const power = Math.min(Math.floor(Math.log(count) / Math.log(base)), units.length - 1);
  return count ? `${Number((count / base ** power).toPrecision(3))}${units[power]}` : "";
}

function drawLayers() {
  const sizes = listingOf(state.version).sizes.map(([number, ...size]) => [index.layers[number], ...size]);
  const outerOf = (layer) => layer.slice(0, Math.max(0, layer.lastIndexOf("/")));
  const outers = new Set(sizes.map(([layer]) => outerOf(layer)));
  const isShown = (layer) => !outerOf(layer) || (openLayers.has(outerOf(layer)) && isShown(outerOf(layer)));
  const nodes = sizes.filter(([layer]) => isShown(layer)).map(([layer, ops, bytes, flops]) => {
    const twist = button("twist", openLayers.has(layer) ? "▾" : "▸", (event) => {
      event.stopPropagation();
      if (!openLayers.delete(layer)) openLayers.add(layer);
      drawLayers();
    });
    twist.style.visibility = outers.has(layer) ? "" : "hidden";
    const figures = [ops.toLocaleString("en"), scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB"]), scaled(flops, 1000, ["", "k", "M", "G", "T"])];
    // Siblings often differ only in their number, so a name that is too long keeps that.
    const [, stem, number] = /^(.*?)(_\d+)?$/s.exec(layer.split("/").at(-1));
    const name = element("div", "label", twist, element("button", "name", stem), number);
    const node = element("div", layer === state.layer ? "layer chosen" : "layer", name, ...figures.map((text) => element("span", "", text)));
    node.style.setProperty("--depth", layer.split("/").length - 1);
    return Object.assign(node, { title: layer, onclick: () => chooseLayer(layer) });
  });
  byId("layer-pane").hidden = !nodes.length;
  byId("layers").replaceChildren(...nodes);
}

function chooseLayer(layer) {
  state.layer = layer;
  openLayers.add(layer);
  goToRow(view.firstOfLayer());
  drawLayers();
}

/** Opens each layer that has no sibling, since it alone says nothing. */
function openOnlyLayers() {
  const layers = listingOf(state.version).sizes.map(([number]) => index.layers[number]);
  const named = layers.filter((layer) => !layer.startsWith("("));
  for (let depth = 1; ; depth += 1) {
    const level = named.filter((layer) => layer.split("/").length === depth);
    if (level.length !== 1) return drawLayers();
    openLayers.add(level[0]);
  }
}

// Clicks and keys

/** The first of these rows after the current one, or the last before it. */
function neighbour(rows, step) {
  const current = state.row ?? (view.topRow() ?? 0) - (step > 0 ? 1 : 0);
  return step > 0 ? rows.find((row) => row > current) : rows.findLast((row) => row < current);
}

const cycle = (rows, step) => goToRow(neighbour(rows, step) ?? rows.at(step > 0 ? 0 : -1));

function stepPass(step, isWanted = () => true) {
  const others = offeredVersions().filter((version) => (version.number - state.version.number) * step > 0 && isWanted(version));
  if (others.length) goToPass(others.at(step > 0 ? 0 : -1));
  return others.length > 0;
}

/** After the last change of a pass comes the first of the next. */
function stepChange(step) {
  const row = neighbour(view.stops(), step);
  const hasStops = (version) => version.hasChanges || version.notes.some((note) => note.row !== null);
  if (row !== undefined) goToRow(row);
  else if (stepPass(step, hasStops)) goToRow(view.stops().at(step > 0 ? 0 : -1));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

const actions = {
  n: () => stepChange(1),
  p: () => stepChange(-1),
  j: () => stepPass(1),
  k: () => stepPass(-1),
  d: () => goToRow(view.valueRows()[0]),
  u: () => cycle(view.valueRows().slice(1), 1),
  f: () => update({ full: !state.full }),
  a: () => update({ all: !state.all }),
  t: switchTheme,
  "/": () => byId("search").select(),
  "?": () => byId("keys").showModal(),
  Escape: () => {
    chooseValue(null);
    byId("search").value = "";
    update({ layer: "", query: "" });
    drawLayers();
    code.focus();
  },
};

for (const [id, key] of Object.entries({ next: "n", previous: "p", form: "f", unfold: "a", theme: "t", help: "?" })) {
  byId(id).onclick = actions[key];
}

document.onkeydown = (event) => {
  const isTyping = event.target === byId("search");
  if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").open) return;
  if (isTyping && event.key === "Enter") cycle(view.matches(), event.shiftKey ? -1 : 1);
  else if (Object.hasOwn(actions, event.key) && (!isTyping || event.key === "Escape")) actions[event.key]();
  else return;
  event.preventDefault();
};

byId("search").oninput = (event) => {
  state.query = event.target.value;
  const found = view.matches();
  const row = found.includes(state.row) ? state.row : (neighbour(found, 1) ?? found[0]);
  if (row === undefined) update({});
  else goToRow(row);
};

code.onclick = ({ target }) => {
  const row = Number(target.closest(".row")?.dataset.row);
  if (target.matches(".number-cell")) goToRow(row);
  if (!target.matches(".value")) return;
  const version = view.versions[target.closest(".line").dataset.side];
  chooseValue(target.matches(".use, .definition") ? null : { version, name: target.textContent });
  goToRow(row);
};

const idleCount = listed.filter(isIdle).length;
byId("idle-option").hidden = !idleCount;
byId("idle-option").lastElementChild.textContent = `show ${idleCount} that changed nothing`;
byId("idle").onchange = drawPasses;
window.onhashchange = readAddress;
readAddress();
openOnlyLayers();
code.focus();
