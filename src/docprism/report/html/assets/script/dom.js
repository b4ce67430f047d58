// DOM and formatting helpers. User text enters the page only as text nodes, attribute values and
// Vega's escaped tooltips.

/** Returns a `tag` element. `attributes` may hold event handlers; false and null ones are skipped. */
export function createElement(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  return setChildren(node, children);
}

/** Replaces the children of `node` and returns it. `children` is flattened, without falsy items. */
export function setChildren(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

export const createButton = (attributes, ...children) =>
  createElement("button", { type: "button", ...attributes }, children);
export const createNote = (...children) => createElement("span", { class: "note" }, children);
export const createOption = (value, label, selectedValue) =>
  createElement("option", { value, selected: value === selectedValue }, label);
export const createBadge = ({ cluster, colour: color }) =>
  createElement("span", { class: "number", style: `--colour: ${color}` }, `${cluster}`);
export const createClusterLabel = (cluster) => [createBadge(cluster), " ", cluster.name];

/** Returns the parsed content of the JSON script that is a child of `node`. */
export const readEmbeddedJson = (node) =>
  JSON.parse(node.querySelector(":scope > script[type='application/json']").textContent);

const NUMBER_FORMAT = new Intl.NumberFormat("en");
export const formatNumber = (number) => NUMBER_FORMAT.format(number);
export const formatCount = (count, noun) =>
  `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
export const formatClusterTitle = ({ cluster, name }) => `${cluster}: ${name}`;

/** Returns `count` as a percentage of `totalCount`. A positive count is never rounded to 0. */
export function formatPercent(count, totalCount) {
  const percentage = (100 * count) / (totalCount || 1);
  if (percentage > 0 && percentage < 0.05) return "<0.1%";
  return `${percentage.toFixed(percentage < 99.95 ? 1 : 0)}%`;
}

/** Returns the 32-bit FNV-1a hash of `text`, in hexadecimal. */
export function hashText(text) {
  let hash = 0x811c9dc5;
  for (const character of text) hash = Math.imul(hash ^ character.codePointAt(0), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
}
