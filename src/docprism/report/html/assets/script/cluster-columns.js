// The columns and badges of the cluster table. A further measure of clusters is one entry here.
import { createElement, formatNumber, formatPercent } from "./dom.js";
import { createEffectLabel } from "./drivers.js";
import { NO_NODE_SELECTED } from "./selection.js";

const MAX_LISTED_TERMS = 8;
const MAX_LISTED_SUBCLUSTERS = 8;

function createOutlierLink({ cluster, outliers }, { explorer }) {
  if (!cluster || !outliers) return formatNumber(outliers);
  const onclick = (event) => {
    event.stopPropagation();
    explorer.updateState({ ...NO_NODE_SELECTED, cluster: `${cluster}`, only: "outliers" });
  };
  const attributes = { type: "button", tabindex: -1, title: "List these outliers", onclick };
  return createElement("button", { class: "link", ...attributes }, formatNumber(outliers));
}

/** Returns the bounds of the 95% interval of `field`, "precision" or "recall", of `cluster`. */
export const formatInterval = (cluster, field) =>
  ["low", "high"].map((bound) => cluster[`${field}_${bound}`].toFixed(2)).join("–");

const createProportionColumn = (title, field) => ({
  title,
  field,
  isDetail: true,
  render: (row) =>
    row[field] != null && [
      `${row[field].toFixed(2)} `,
      createElement(
        "span",
        { class: "interval", title: "The 95% interval" },
        `(${formatInterval(row, field)})`,
      ),
    ],
});

function createDescription({ members, terms, subclusters, example }) {
  if (members) return members.map(({ name }) => name).join(" · ");
  const names = subclusters.map(({ name, size }) => `${name} (${formatNumber(size)})`);
  const hiddenCount = names.splice(MAX_LISTED_SUBCLUSTERS).length;
  if (hiddenCount) names.push(`and ${hiddenCount} more`);
  return [
    terms.slice(0, MAX_LISTED_TERMS).join(", "),
    names.length > 0 && createElement("div", { class: "note" }, `Inside it: ${names.join("; ")}`),
    example && createElement("blockquote", { dir: "auto" }, example),
  ];
}

/**
 * A row is a cluster, or a group with its `members`. `field` is the row's sort key; the column is
 * omitted if no cluster has a value for it. `isAdditive` gives a group the sum of its members.
 * `isDetail` columns are displayed only in the wide table. `render` returns a cell's content.
 */
export const CLUSTER_COLUMNS = [
  {
    title: "Documents",
    filteredTitle: "Found",
    field: "count",
    render: ({ count }) => formatNumber(count),
  },
  { title: "Share", render: ({ count }, { totalCount }) => formatPercent(count, totalCount) },
  createProportionColumn("Precision", "precision"),
  createProportionColumn("Recall", "recall"),
  {
    title: "Stability",
    field: "stability",
    isDetail: true,
    render: ({ stability }) => stability?.toFixed(2),
  },
  {
    title: "Outliers",
    field: "outliers",
    isAdditive: true,
    isDetail: true,
    render: createOutlierLink,
  },
  { title: "What sets it apart", isDetail: true, isText: true, render: createDescription },
];

/** Returns the sort keys of `cluster` in the columns of effects. */
export const getEffectFields = ({ drivers }) =>
  Object.fromEntries(drivers.map((driver, index) => [`effect${index}`, driver?.effect]));

/** Returns the columns for the clusters in `metadata`, with their effect on each carried number. */
export function listColumns(metadata) {
  const effectColumns = metadata.driver_columns.map((column, index) => ({
    title: `Effect on ${column}`,
    field: `effect${index}`,
    isDetail: true,
    render: ({ drivers }) => createEffectLabel(drivers?.[index]),
  }));
  const rows = metadata.clusters.map((x) => ({ ...x, ...getEffectFields(x), count: x.size }));
  return CLUSTER_COLUMNS.toSpliced(-1, 0, ...effectColumns).filter(
    ({ field }) => !field || rows.some((row) => row[field] != null),
  );
}

// A badge without a `groupLabel` is about the row itself. The others count a group's members, so
// that a folded group hides no category's state.
const CLUSTER_BADGES = [
  {
    label: "category",
    groupLabel: (count) => `${count} ${count === 1 ? "category" : "categories"}`,
    predicate: (node) => node.origin === "category",
  },
  {
    label: "discovered",
    groupLabel: (count) => `${count} discovered`,
    predicate: (node) => node.origin === "discovered",
  },
  { label: "edited", predicate: (node) => node.isEdited },
  { label: "empty", groupLabel: (count) => `${count} empty`, predicate: (node) => node.size === 0 },
];

/** Returns the badges that follow the name of `node`, a cluster or a group. */
export const createStatusBadges = (node) =>
  CLUSTER_BADGES.map(({ label, groupLabel, predicate }) => {
    const members = groupLabel && node.members;
    const count = (members ?? [node]).filter(predicate).length;
    const text = members ? groupLabel(count) : label;
    return count > 0 && [" ", createElement("span", { class: `badge ${label}` }, text)];
  });
