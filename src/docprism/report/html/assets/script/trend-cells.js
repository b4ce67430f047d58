// Recounts the data of a chart of report/charts/breakdown_charts.py on the filtered documents.
import { getPooledValue } from "./documents.js";
import { countMentions } from "./mentions.js";
import { countByKey } from "./selection.js";
import {
  computeFisherPValue,
  computeWilsonInterval,
  selectSignificantTests,
} from "./statistics.js";

const PSEUDOCOUNT = 3; // as in breakdown_charts.py

function computeShade(count, expectedCount) {
  const logRatio = Math.log2((count + PSEUDOCOUNT) / (expectedCount + PSEUDOCOUNT)) / 2;
  return Math.max(-1, Math.min(1, logRatio));
}

/** Returns the chart's `cells`, each a cluster and a value of the facet at `facetIndex`, recounted. */
export function recountCells(cells, documents, facet, facetIndex) {
  const getValue = (doc) => getPooledValue(facet, doc.facetIndices[facetIndex]);
  const counted = documents.filter((doc) => doc.fitted.cluster && getValue(doc) !== undefined);
  // The charts have the fitted clusters until the pending edits are applied.
  const countClusters = (members) =>
    countMentions(
      members,
      (unit) => unit.cluster,
      (doc) => doc.fitted.units,
    );
  const clusterSums = countClusters(counted);
  const valueSums = countByKey(counted, getValue);
  const countsByValue = new Map(
    [...Map.groupBy(counted, getValue)].map(([value, members]) => [value, countClusters(members)]),
  );
  const isDate = facet.kind === "date";
  const recounted = cells.flatMap((cell) => {
    const value = isDate ? cell.period : cell.value;
    const clusterSum = clusterSums.get(cell.cluster);
    const total = valueSums.get(value) ?? 0;
    if (!clusterSum || (isDate && !total)) return [];
    const count = countsByValue.get(value)?.get(cell.cluster) ?? 0;
    const overall = total / counted.length;
    const common = { ...cell, documents: count, shade: computeShade(count, overall * clusterSum) };
    if (isDate) {
      const [low, high] = computeWilsonInterval(count, total);
      return { ...common, total, share: count / total, ci_low: low, ci_high: high };
    }
    const pValue = computeFisherPValue(count, clusterSum, total, counted.length);
    const share = count / clusterSum;
    return { ...common, overall, share, pValue, text: (100 * share).toFixed(0) };
  });
  if (!isDate)
    for (const cell of selectSignificantTests(recounted))
      cell.text += cell.share > cell.overall ? "▲" : "▼";
  return recounted;
}

/** Returns a copy of the chart `spec` that draws `cells`, without the rows of other clusters. */
export function replaceChartCells(spec, cells) {
  const copy = structuredClone({ ...spec, data: { values: cells } });
  const labels = new Set(cells.map(({ label }) => label));
  for (const { y } of copy.layer.map(({ encoding }) => encoding)) {
    if (y?.field !== "label") continue;
    copy.height = (spec.height * labels.size) / y.scale.domain.length;
    y.scale.domain = y.scale.domain.filter((label) => labels.has(label));
  }
  return copy;
}
