// Building blocks. Text becomes text nodes and is never parsed, so nothing needs escaping.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const h = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const instant = (stamp) => Date.parse(stamp.replace("GMT", "Z"));
const shortSite = (site) => site.replace(/^(\S+ at ).*\//, "$1");

function clock(stamp) {
  const at = new Date(instant(stamp));
  const day = at.toDateString() === new Date().toDateString() ? "" : `${at.toLocaleDateString("sv")} `;
  return day + at.toLocaleTimeString("en-GB");
}

function bytes(count) {
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), 4);
  return `${(count / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function duration(millis) {
  if (millis < 1000) return `${Math.round(millis)} ms`;
  if (millis < 60000) return `${(millis / 1000).toFixed(1)} s`;
  const minutes = Math.floor(millis / 60000);
  if (minutes < 60) return `${minutes} min ${Math.floor(millis / 1000) % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const STATUSES = {
  RUNNING: ["Running", "busy"],
  ACTIVE: ["Running", "busy"],
  SUCCEEDED: ["Succeeded", "good"],
  COMPLETED: ["Succeeded", "good"],
  SUCCESS: ["Done", "good"],
  COMPLETE: ["Done", "good"],
  FAILED: ["Failed", "bad"],
  KILLED: ["Stopped", "idle"],
  STOPPED: ["Stopped", "idle"],
  PENDING: ["Waiting", "idle"],
  SKIPPED: ["Not run", "idle"],
};

const chip = (text, tone) => h("span", { class: `chip ${tone}` }, text);
const statusOf = (item) => (item.reused ? ["Reused", "idle"] : STATUSES[item.status]);
const status = (item) => chip(...statusOf(item));
const link = (path, ...children) => h("a", { href: `#${path}` }, children);
const faint = (...children) => h("p", { class: "faint" }, children);
const site = (name) => h("span", { title: name }, shortSite(name));
const hue = (stageId) => `hue${stageId % 6}`;
const listed = (items) => items.map((item, at) => [at > 0 && ", ", item]);

function progress(done, total, tone, label = `${number(done)} / ${number(total)}`) {
  const width = `${total ? (100 * done) / total : 100}%`;
  const track = h("div", { class: "track" }, h("div", { style: { width } }));
  return h("div", { class: `progress ${tone}` }, track, label);
}

function section(title, hint, ...children) {
  return h("section", {}, h("div", { class: "row" }, h("h2", {}, title), h("p", {}, hint)), children);
}

function notice(tone, title, ...children) {
  return h("section", { class: `notice ${tone}` }, h("h2", {}, title), children);
}

// A `key` lets an element keep its scrolling, or stay open, when the page is drawn again.
const scroller = (key, child) => h("div", { class: "scroller", "data-key": key }, child);
const preformatted = (key, text) => h("pre", { "data-key": key }, text);

// A column is [heading, cell of a row, class, explanation].
function table(key, rows, columns) {
  const headings = columns.map(([name, , kind, title]) => h("th", { class: kind, title }, name));
  const cells = (row) => columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row) || "–"));
  const body = rows.map((row) => h("tr", {}, cells(row)));
  return scroller(key, h("table", { id: key }, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, body)));
}
