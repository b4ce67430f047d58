// The sortable table of groups and clusters, with their sizes, or their match counts under a filter.
import {
  CLUSTER_COLUMNS,
  createStatusBadges,
  getEffectFields,
  listColumns,
} from "./cluster-columns.js";
import { createBadge, createButton, createElement, createNote, setChildren } from "./dom.js";
import { focusByKey, initRovingFocus, preserveFocus } from "./focus.js";
import { NO_NODE_SELECTED } from "./selection.js";

const MAX_UNFOLDED_ROWS = 16; // with more groups and clusters, the groups start folded
const PHONE_QUERY = "(max-width: 720px)"; // as in explorer.css, where the panes are stacked

const sumField = (rows, field) => rows.reduce((sum, row) => sum + row[field], 0);

/** Returns the comparator of rows by `field`. Rows without a value are last, largest first. */
function createRowComparator({ field, isDescending }) {
  const compareValues = (a, b) => (field === "name" ? a.localeCompare(b) : a - b);
  return (a, b) =>
    (a[field] == null) - (b[field] == null) ||
    (isDescending ? -1 : 1) * compareValues(a[field], b[field]) ||
    b.count - a.count;
}

/** Returns the clusters of `explorer` with their `count`, without those that no filter matches. */
function listClusterRows({ clusters, selection, state }) {
  const getCounts = ({ cluster, size }) =>
    selection.isFiltered
      ? {
          count: selection.clusterCounts.get(cluster) ?? 0,
          outliers: selection.outlierCounts.get(cluster) ?? 0,
        }
      : { count: size };
  return [...clusters.values()]
    .map((cluster) => ({ ...cluster, ...getCounts(cluster), ...getEffectFields(cluster) }))
    .filter((row) => row.count || !selection.isFiltered || `${row.cluster}` === state.cluster);
}

/** Returns the `groups` that have `members` among `clusterRows`, with their `count` and sums. */
function listGroupRows({ groups, selection }, clusterRows) {
  const fields = CLUSTER_COLUMNS.filter((column) => column.isAdditive).map(({ field }) => field);
  return [...Map.groupBy(clusterRows, ({ group }) => groups.get(group))]
    .filter(([group]) => group)
    .map(([{ size, ...group }, members]) => {
      const sums = Object.fromEntries(fields.map((field) => [field, sumField(members, field)]));
      const count = selection.isFiltered ? (selection.groupCounts.get(group.group) ?? 0) : size;
      return { ...group, ...sums, count, members };
    });
}

/** Returns the function that renders the cluster table of `explorer`. */
export function createClusterTableView(explorer) {
  const { root, metadata } = explorer;
  const [table, layoutSelect, detailsButton] = [".cluster-table", "[name=layout]", ".widen"].map(
    (selector) => root.querySelector(selector),
  );
  const updateTabStop = initRovingFocus(table, "tr:not(.folded) .row");
  const columns = listColumns(metadata);
  const isFoldedByGroup = new Map(); // the exceptions to the layout
  let sortOrder = { field: "count", isDescending: true };
  let userLayout, previousNodeKey;

  const refreshTable = () => preserveFocus(root, table, renderTable);
  const getCellClass = ({ isText, isDetail }) =>
    `${isText ? "about" : "figure"}${isDetail ? " detail" : ""}`;

  function getLayout() {
    const isLong = metadata.groups.length + metadata.clusters.length > MAX_UNFOLDED_ROWS;
    const isFolded = isLong && metadata.groups.length && !explorer.selection.isFiltered;
    return userLayout ?? (isFolded ? "folded" : "unfolded");
  }

  function setFolded(group, isFolded) {
    isFoldedByGroup.set(group, isFolded);
    refreshTable();
  }

  function createHeader(title, field, className) {
    if (!field) return createElement("th", { scope: "col", class: className }, title);
    const isSorted = field === sortOrder.field;
    const onclick = () => {
      sortOrder = { field, isDescending: isSorted ? !sortOrder.isDescending : field !== "name" };
      refreshTable();
    };
    const direction = isSorted && (sortOrder.isDescending ? "descending" : "ascending");
    const button = createButton({ "data-key": `sort ${field}`, onclick }, title);
    return createElement("th", { scope: "col", class: className, "aria-sort": direction }, button);
  }

  function selectNode(level, number) {
    explorer.updateState({ ...NO_NODE_SELECTED, [level]: number });
    if (level === "cluster" && number && matchMedia(PHONE_QUERY).matches)
      root.querySelector(".documents").scrollIntoView();
  }

  /** Returns the row of `node`, which is a "group" or a "cluster", as `level` specifies. */
  function createRow(level, node, context, { prefix, isFolded, ...buttonAttributes }) {
    const number = `${node[level]}`;
    const isSelected = explorer.state[level] === number;
    const name = createElement("span", { class: "name" }, node.name);
    const button = createButton(
      {
        class: "row",
        "data-key": `${level} ${number}`,
        "aria-pressed": `${isSelected}`,
        ...buttonAttributes,
      },
      level === "cluster" && createBadge(node),
      createElement("span", {}, name, createStatusBadges(node)),
    );
    const cells = columns.map((column) => {
      const attributes = { class: getCellClass(column), "data-label": column.title };
      return createElement("td", attributes, column.render(node, context));
    });
    const color = (node.members?.[0] ?? node).colour;
    const attributes = {
      class: [level, isFolded && "folded", isSelected && "selected"].filter(Boolean).join(" "),
      style: `--colour: ${color}; --filled: ${(100 * node.count) / context.maxCount}%`,
      onclick: () => selectNode(level, isSelected ? "" : number),
    };
    const heading = createElement("div", {}, prefix, button);
    const bar = createElement("span", { class: "bar" });
    const scope = level === "group" ? "rowgroup" : "row";
    return createElement("tr", attributes, createElement("th", { scope }, heading, bar), cells);
  }

  function createGroupBody(group, context) {
    const isFolded = isFoldedByGroup.get(group.group) ?? getLayout() === "folded";
    const prefix = createButton({
      class: "fold",
      tabindex: -1,
      "data-key": `fold ${group.group}`,
      "aria-label": `Clusters of ${group.name}`,
      "aria-expanded": `${!isFolded}`,
      onclick: (event) => {
        event.stopPropagation();
        setFolded(group.group, !isFolded);
      },
    });
    const onkeydown = ({ key }) => {
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      focusByKey(table, `group ${group.group}`);
      setFolded(group.group, key === "ArrowLeft");
    };
    return createElement(
      "tbody",
      { class: "grouped", onkeydown },
      createRow("group", group, context, { prefix, "aria-expanded": `${!isFolded}` }),
      group.members.map((cluster) => createRow("cluster", cluster, context, { isFolded })),
    );
  }

  function renderTable() {
    const { groups, selection } = explorer;
    const compareRows = createRowComparator(sortOrder);
    const clusterRows = listClusterRows(explorer).sort(compareRows);
    const groupRows = getLayout() === "flat" ? [] : listGroupRows(explorer, clusterRows);
    const groupedRows = new Set(groupRows.flatMap(({ members }) => members));
    const context = {
      explorer,
      totalCount: selection.isFiltered ? selection.assignedCount : explorer.hierarchy.root.size,
      maxCount: Math.max(1, ...[...groupRows, ...clusterRows].map(({ count }) => count)),
    };
    const headers = columns.map((column) => {
      const title = (selection.isFiltered && column.filteredTitle) || column.title;
      return createHeader(title, column.field, getCellClass(column));
    });
    const ungroupedRows = clusterRows
      .filter((cluster) => !groupedRows.has(cluster))
      .map((cluster) => createRow("cluster", cluster, context, {}));
    const placeholder = createElement("td", {}, createNote("No cluster has such documents."));
    setChildren(
      table,
      createElement("thead", {}, createElement("tr", {}, createHeader("Name", "name"), headers)),
      groupRows.sort(compareRows).map((group) => createGroupBody(group, context)),
      createElement(
        "tbody",
        {},
        clusterRows.length ? ungroupedRows : createElement("tr", {}, placeholder),
      ),
    );
    layoutSelect.value = getLayout();
    layoutSelect.hidden = !groups.size;
    updateTabStop();
  }

  function scrollToSelectedRow() {
    const row = table.querySelector(".selected");
    const pane = table.parentElement;
    if (!row) return;
    const offset = row.offsetTop - pane.scrollTop;
    if (offset < table.tHead.offsetHeight || offset > pane.clientHeight - 20)
      pane.scrollTop = row.offsetTop - pane.clientHeight / 3;
  }

  layoutSelect.addEventListener("change", () => {
    userLayout = layoutSelect.value;
    isFoldedByGroup.clear();
    renderTable();
  });
  detailsButton.addEventListener("click", () =>
    explorer.updateState({ view: explorer.state.view ? "" : "table" }),
  );

  return () => {
    const { state, clusters } = explorer;
    const selectedGroup = clusters.get(Number(state.cluster))?.group ?? Number(state.group);
    const nodeKey = `${selectedGroup} ${state.cluster} ${state.view}`;
    const isNewNode = nodeKey !== previousNodeKey;
    previousNodeKey = nodeKey;
    if (isNewNode && selectedGroup) isFoldedByGroup.set(selectedGroup, false);
    root.classList.toggle("wide-table", Boolean(state.view));
    detailsButton.setAttribute("aria-pressed", Boolean(state.view));
    renderTable();
    if (isNewNode) scrollToSelectedRow();
  };
}
