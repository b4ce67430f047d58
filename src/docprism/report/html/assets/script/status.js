// The status line: the match count, and a removable chip for each active filter.
import {
  createButton,
  createElement,
  formatClusterTitle,
  formatCount,
  formatNumber,
  setChildren,
} from "./dom.js";
import { FLAG_FILTERS, getFacetKeys, getFacetRange } from "./selection.js";

/** Returns the `label` and the state `keys` of each active filter, and its `facetIndex` or `isNode`. */
export function listActiveFilters({ state, metadata, clusters, groups }) {
  const cluster = clusters.get(Number(state.cluster));
  const group = groups.get(Number(state.group));
  const subcluster = cluster?.subclusters.find((other) => other.subcluster === state.subcluster);
  const createNodeFilter = (label, ...keys) => ({ label, keys, isNode: true });
  return [
    group && createNodeFilter(`Group: ${group.name}`, "group"),
    cluster && createNodeFilter(`Cluster ${formatClusterTitle(cluster)}`, "cluster", "subcluster"),
    subcluster && createNodeFilter(`${state.subcluster}: ${subcluster.name}`, "subcluster"),
    state.q?.trim() && { label: `Search: ${state.q}`, keys: ["q"] },
    FLAG_FILTERS[state.only] && { label: FLAG_FILTERS[state.only].label, keys: ["only"] },
    ...metadata.facets.map((facet, facetIndex) => {
      const bounds = new Set(getFacetRange(facet, state)?.map((index) => facet.values[index]));
      const label = `${facet.column}: ${[...bounds].join(" to ")}`;
      return bounds.size && { label, keys: getFacetKeys(facet), facetIndex };
    }),
  ].filter(Boolean);
}

/** Returns the function that renders the status line of `explorer`. */
export function createStatusView(explorer) {
  const { root, documents, metadata } = explorer;
  const clearFilters = (keys) =>
    explorer.updateState(Object.fromEntries([...keys, "document"].map((key) => [key, ""])));
  const createFilterChip = ({ label, keys }) => {
    const onclick = () => clearFilters(keys);
    return createButton({ class: "chip", title: "Remove this filter", onclick }, `${label} ×`);
  };
  const isSample = documents.length < metadata.total;
  const totalText = isSample
    ? `a random sample of ${formatNumber(documents.length)} of the ${formatCount(metadata.total, "document")}`
    : formatCount(documents.length, "document");

  return () => {
    const filters = listActiveFilters(explorer);
    const filterKeys = filters.flatMap(({ keys }) => keys);
    const { matches, prefixMatchCount } = explorer.selection;
    const { prefixText } = explorer.query;
    const id = explorer.state.q?.trim();
    const idMatch = id && documents.find((doc) => doc.id === id);
    root.querySelector(".found").textContent = filters.length
      ? `${formatNumber(matches.length)} ${isSample ? "in" : "of"} ${totalText}`
      : `${isSample ? "Showing" : "All"} ${totalText}`;
    setChildren(
      root.querySelector(".active"),
      filters.map(createFilterChip),
      filters.length > 1 &&
        createButton({ class: "quiet", onclick: () => clearFilters(filterKeys) }, "Clear all"),
      prefixMatchCount > 0 &&
        createButton(
          { class: "quiet wider", onclick: () => explorer.updateState({ q: prefixText }) },
          `${prefixText} finds ${formatNumber(prefixMatchCount)} more`,
        ),
      idMatch &&
        !matches.includes(idMatch) &&
        createButton(
          { class: "quiet by-id", onclick: () => explorer.updateState({ document: id }) },
          `Open the document with the id ${id}`,
        ),
      explorer.notice && createElement("span", { class: "flag" }, explorer.notice),
    );
  };
}
