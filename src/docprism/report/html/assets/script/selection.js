// Faceted filtering: the matching documents, and each filter's counts under all other filters.
import { countByNode, countMentions, findBestUnit } from "./mentions.js";

/** The values of the state's `only` key. One with an `order` replaces the default order. */
export const FLAG_FILTERS = {
  review: {
    label: "Worth checking",
    predicate: (doc) => doc.reviewRank > 0,
    order: { label: "Most useful first", getKey: (doc) => doc.reviewRank },
  },
  outliers: { label: "Outliers", predicate: (doc) => doc.isOutlier },
  none: { label: "With no cluster", predicate: (doc) => !doc.cluster },
};
/** The state changes that deselect the hierarchy node: a group, a cluster or a subcluster. */
export const NO_NODE_SELECTED = { group: "", cluster: "", subcluster: "", document: "" };

// A `getKey` takes a document and the unit that represents it, and returns its sort key.
const ORDERS = new Map([
  ["doubtful", { getKey: (doc, unit) => (doc.cluster ? unit.probability : 2) }],
  ["random", { getKey: () => 0 }], // the payload is in random order
]);
const SECONDARY_MENTION_RANK = 1e9; // above every document's `rank`
const TYPICAL_ORDER = {
  label: "Most typical first",
  getKey: (doc, unit) =>
    unit && unit.cluster !== doc.cluster ? SECONDARY_MENTION_RANK - unit.probability : doc.rank,
};

/** Returns the `label` and the `getKey` function of the order for a `state` that selects none. */
export const getDefaultOrder = (state) => FLAG_FILTERS[state.only]?.order ?? TYPICAL_ORDER;

/** Returns the state keys of a facet: two for a date range, one for a category. */
export const getFacetKeys = ({ column, kind }) =>
  kind === "date" ? [`from.${column}`, `to.${column}`] : [`is.${column}`];

/** Returns the first and last index of `facet.values` that `state` selects, or null for all. */
export function getFacetRange(facet, state) {
  const indices = getFacetKeys(facet).map((key) => facet.values.indexOf(state[key]));
  if (indices.every((index) => index < 0)) return null;
  const lastIndex = indices.at(-1) < 0 ? facet.values.length - 1 : indices.at(-1);
  return [Math.max(indices[0], 0), lastIndex].sort((a, b) => a - b);
}

/** Returns `state` without references to nodes that `hierarchy` lacks, and a `notice` of any change. */
export function resolveSelectedNode(state, { clusters, groups, mergeTargets }) {
  const { group, cluster, subcluster, ...filters } = state;
  let number = Number(cluster);
  while (mergeTargets.has(number)) number = mergeTargets.get(number);
  if (cluster && !clusters.has(number))
    return { state: filters, notice: `There is no cluster ${cluster}.` };
  if (group && !groups.has(Number(group)))
    return { state: filters, notice: "That group no longer exists." };
  const parentState = { ...filters, cluster: `${number}` };
  if (cluster && number !== Number(cluster))
    return { state: parentState, notice: `Cluster ${cluster} was merged into ${number}.` };
  if (
    cluster &&
    subcluster &&
    !clusters.get(number).subclusters.some((x) => x.subcluster === subcluster)
  )
    return { state: parentState, notice: `There is no subcluster ${subcluster}.` };
  return { state, notice: "" };
}

/** Returns the predicate for a unit in the selected hierarchy node, or null if there is none. */
function createUnitPredicate({ state, clusters }) {
  const [cluster, group] = [state.cluster, state.group].map(Number);
  if (state.subcluster) return (unit) => unit.subcluster === state.subcluster;
  if (state.cluster) return (unit) => unit.cluster === cluster;
  if (state.group) return (unit) => clusters.get(unit.cluster)?.group === group;
  return null;
}

/** Returns the unit that represents `doc`: that to review, in the selected node, or its main one. */
function findFocusUnit(doc, state, unitPredicate) {
  const isSelected = unitPredicate ?? ((unit) => unit.cluster === doc.cluster);
  const reviewUnits = state.only === "review" && doc.units.filter((unit) => unit.reviewRank);
  const [reviewUnit] = (reviewUnits || [])
    .filter(unitPredicate ?? Boolean)
    .sort((a, b) => a.reviewRank - b.reviewRank);
  return (
    reviewUnit ??
    findBestUnit(doc, (unit) => isSelected(unit) && unit.isPassage) ??
    doc.units.find(isSelected)
  );
}

/** Returns the number of `documents` for each result of `getKey`. */
export function countByKey(documents, getKey) {
  const counts = new Map();
  for (const doc of documents) {
    const key = getKey(doc);
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return counts;
}

/** Returns the search's `matches` that pass the filters of `explorer`, sorted, with their counts. */
export function computeSelection(explorer, { matches, prefixMatches }) {
  const { state, metadata } = explorer;
  const unitPredicate = createUnitPredicate(explorer);
  const nodePredicate = unitPredicate && ((doc) => doc.units.some(unitPredicate));
  const getFocusUnit = (doc) => findFocusUnit(doc, state, unitPredicate);
  const flagPredicate = FLAG_FILTERS[state.only]?.predicate;
  const facetPredicates = metadata.facets.map((facet, index) => {
    const range = getFacetRange(facet, state);
    return (
      range && ((doc) => doc.facetIndices[index] >= range[0] && doc.facetIndices[index] <= range[1])
    );
  });
  const predicates = [nodePredicate, flagPredicate, ...facetPredicates].filter(Boolean);
  const applyFilters = (documents, ...skippedPredicates) =>
    predicates
      .filter((predicate) => !skippedPredicates.includes(predicate))
      .reduce((remaining, predicate) => remaining.filter(predicate), documents);
  const matchesInAnyNode = applyFilters(matches, nodePredicate);
  const matchesWithAnyFlag = applyFilters(matches, flagPredicate);
  const flagCounts = Object.entries(FLAG_FILTERS).map(([key, { predicate }]) => [
    key,
    matchesWithAnyFlag.filter(predicate).length,
  ]);
  const { getKey } = ORDERS.get(state.order) ?? getDefaultOrder(state);
  return {
    matches: applyFilters(matches)
      .map((doc) => ({ doc, key: getKey(doc, getFocusUnit(doc)) }))
      .sort((a, b) => a.key - b.key)
      .map(({ doc }) => doc),
    isFiltered: Boolean(state.q?.trim() || flagPredicate) || facetPredicates.some(Boolean),
    prefixMatchCount: applyFilters(prefixMatches).length,
    unitPredicate,
    nodePredicate,
    getFocusUnit,
    listMatchesInAnyNode: (skippedFacetIndex) =>
      applyFilters(matches, nodePredicate, facetPredicates[skippedFacetIndex]),
    ...countByNode(matchesInAnyNode, explorer.clusters),
    outlierCounts: countByKey(matchesInAnyNode, (doc) => doc.isOutlier && doc.cluster),
    subclusterCounts: countMentions(matchesInAnyNode, (unit) => unit.subcluster),
    flagCounts: new Map(flagCounts),
    facetCounts: facetPredicates.map((predicate, index) =>
      countByKey(applyFilters(matches, predicate), (doc) => doc.facetIndices[index]),
    ),
  };
}
