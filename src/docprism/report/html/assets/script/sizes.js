// The sizes of the hierarchy's nodes under pending edits. A size is the number of the page's
// documents that mention the node, plus its `hiddenCount` of documents outside the page's sample.
import { countByNode, countMentions } from "./mentions.js";

/** Calls `visit` with each node of `hierarchy` and the number of its documents in the page. */
function visitNodes(hierarchy, visit) {
  const { documents, clusters, groups, root } = hierarchy;
  const { clusterCounts, groupCounts, assignedCount } = countByNode(documents, clusters);
  const subclusterCounts = countMentions(documents, (unit) => unit.subcluster);
  visit(root, assignedCount);
  for (const group of groups.values()) visit(group, groupCounts.get(group.group) ?? 0);
  for (const cluster of clusters.values()) {
    visit(cluster, clusterCounts.get(cluster.cluster) ?? 0);
    for (const child of cluster.subclusters)
      visit(child, subclusterCounts.get(child.subcluster) ?? 0);
  }
}

/** Sets the `hiddenCount` of each node of the unedited `hierarchy`. */
export const initHiddenCounts = (hierarchy) =>
  visitNodes(hierarchy, (node, count) => Object.assign(node, { hiddenCount: node.size - count }));

/** Sets the `size` of each node of `hierarchy`, after edits. */
export const updateSizes = (hierarchy) =>
  visitNodes(hierarchy, (node, count) => Object.assign(node, { size: node.hiddenCount + count }));

/** Returns the `hiddenCount` of the union of `members`, which overlap as they do in `documents`. */
export function estimateHiddenCount(documents, members) {
  const numbers = new Set(members.map(({ cluster }) => cluster));
  const sumValues = (values) => [...values].reduce((sum, value) => sum + value, 0);
  const hiddenSum = sumValues(members.map(({ hiddenCount }) => hiddenCount));
  if (!hiddenSum) return 0;
  const countSum = (getKey) => sumValues(countMentions(documents, getKey).values());
  const unionCount = countSum(({ cluster }) => numbers.has(cluster));
  const mentionCount = countSum(({ cluster }) => numbers.has(cluster) && cluster);
  return Math.round(hiddenSum * (mentionCount ? unionCount / mentionCount : 1));
}
