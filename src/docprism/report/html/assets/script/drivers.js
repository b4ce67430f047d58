// The clusters' effects on the carried numbers: their table, and their part of a cluster's card.
import {
  createButton,
  createClusterLabel,
  createElement,
  formatCount,
  setChildren,
} from "./dom.js";
import { focusByKey, initRovingFocus } from "./focus.js";
import { NO_NODE_SELECTED } from "./selection.js";

const MAX_DRIVER_ROWS = 40;
const DIFFERENCE_SYMBOLS = { higher: "▲", lower: "▼" };
const MAX_FRACTION_DIGITS = 10;

const hasEffect = (driver) => driver?.effect != null;

/** Returns the formatter that gives two significant digits to the half of `intervalWidth`. */
function createEffectFormatter(intervalWidth) {
  const digits = Math.max(
    0,
    Math.min(1 - Math.floor(Math.log10(intervalWidth / 2)), MAX_FRACTION_DIGITS),
  );
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return new Intl.NumberFormat("en", { ...options, signDisplay: "exceptZero" }).format;
}

/** Returns the nodes of the effect of `driver` with its 95% interval, if it has one. */
export function createEffectLabel(driver) {
  if (!hasEffect(driver)) return null;
  const { effect, ci_low: low, ci_high: high, difference } = driver;
  const symbol = { class: difference, role: "img", "aria-label": `clearly ${difference}` };
  const formatEffect = createEffectFormatter(high - low);
  const bounds = [low, high].map(formatEffect).join(" to ");
  return [
    difference && [createElement("span", symbol, DIFFERENCE_SYMBOLS[difference]), " "],
    `${formatEffect(effect)} `,
    createElement("span", { class: "interval", title: "The 95% interval" }, `(${bounds})`),
  ];
}

/** Returns the `quotations` under `heading`. Each opens its document, if the page has that. */
function createQuotationList(explorer, kind, heading, quotations) {
  const items = quotations.map(([id, text]) => {
    const onclick = () => explorer.updateState({ document: id });
    const isInPage = explorer.documents.some((doc) => doc.id === id);
    const content = isInPage ? createButton({ class: "link", onclick }, text) : text;
    return createElement("blockquote", { dir: "auto" }, content);
  });
  return (
    items.length > 0 &&
    createElement("div", { class: kind }, createElement("h4", {}, heading), items)
  );
}

/** Returns, for each carried number, the effect of `cluster` and its texts from both ends. */
export const createDriverSections = (explorer, cluster) =>
  cluster.drivers.map((driver, index) => {
    if (!driver) return null;
    const column = explorer.metadata.driver_columns[index];
    const title = [`Effect on ${column}: `, createEffectLabel(driver) ?? "the data cannot tell"];
    const lists = ["high", "low"].map((kind) =>
      createQuotationList(explorer, kind, `From documents with a ${kind} ${column}`, driver[kind]),
    );
    if (!lists.some(Boolean)) return createElement("p", { class: "driver" }, title);
    const summary = createElement("summary", { "data-key": `driver ${index}` }, title);
    return createElement("details", { class: "driver" }, summary, lists);
  });

/** Returns the rows of a forest plot of the effects of `clusters` on the number at `index`. */
function createDriverRows(explorer, clusters, index) {
  const bounds = clusters.flatMap(({ drivers }) => [drivers[index].ci_low, drivers[index].ci_high]);
  const [min, max] = [Math.min(0, ...bounds), Math.max(0, ...bounds)];
  const getPosition = (value) => `${(100 * (value - min)) / (max - min || 1)}%`;
  return clusters.map((cluster) => {
    const driver = cluster.drivers[index];
    const onclick = () => {
      explorer.updateState({ ...NO_NODE_SELECTED, cluster: `${cluster.cluster}` });
      const card = explorer.root.querySelector(".cluster-card");
      const summary = focusByKey(card, `driver ${index}`);
      if (summary) summary.parentElement.open = true;
      else focusByKey(card, "editor");
      card.scrollIntoView({ block: "center" });
    };
    const key = `effect ${index} ${cluster.cluster}`;
    const link = createButton(
      { class: "link", "data-key": key, onclick },
      createClusterLabel(cluster),
    );
    const values = { zero: 0, low: driver.ci_low, high: driver.ci_high, effect: driver.effect };
    const style = Object.entries(values).map(([name, x]) => `--${name}: ${getPosition(x)}`);
    const plot = createElement("span", {
      class: `forest ${driver.difference}`,
      style: style.join("; "),
    });
    return createElement(
      "tr",
      {},
      createElement("th", { scope: "row" }, link),
      createElement("td", { "aria-hidden": "true" }, plot),
      createElement("td", { class: "figure" }, createEffectLabel(driver)),
    );
  });
}

/** Returns the function that renders the table of drivers of each carried number of `explorer`. */
export function createDriversView(explorer) {
  const containers = [...explorer.article.querySelectorAll(".drivers")].map((container) => ({
    container,
    index: explorer.metadata.driver_columns.indexOf(container.dataset.column),
    updateTabStop: initRovingFocus(container, "button"),
  }));
  let previousHierarchy;

  function renderTable({ container, index, updateTabStop }) {
    const getDriver = ({ drivers }) => drivers[index];
    const clusters = [...explorer.clusters.values()]
      .filter((cluster) => hasEffect(getDriver(cluster)))
      .sort((a, b) => Math.abs(getDriver(b).impact) - Math.abs(getDriver(a).impact));
    const unknownCount = explorer.clusters.size - clusters.length;
    const omittedCount = clusters.splice(MAX_DRIVER_ROWS).length;
    clusters.sort((a, b) => getDriver(b).effect - getDriver(a).effect);
    const headers = [
      createElement("th", { scope: "col" }, "Cluster"),
      createElement("td", { "aria-hidden": "true" }),
      createElement("th", { scope: "col", class: "figure" }, "Effect (95% interval)"),
    ];
    setChildren(
      container.querySelector("table"),
      createElement("thead", {}, createElement("tr", {}, headers)),
      createElement("tbody", {}, createDriverRows(explorer, clusters, index)),
    );
    setChildren(
      container.querySelector(".omitted"),
      omittedCount > 0 && `Details, above, has ${omittedCount} more with a smaller impact. `,
      unknownCount > 0 && `There is no estimate for ${formatCount(unknownCount, "cluster")}.`,
    );
    updateTabStop();
  }

  return () => {
    const scope = "These effects ignore the filters.";
    for (const { container } of containers)
      container.querySelector(".scope").textContent = explorer.selection.isFiltered ? scope : "";
    if (explorer.hierarchy !== previousHierarchy) containers.forEach(renderTable);
    previousHierarchy = explorer.hierarchy;
  };
}
