// The Trends section: it says what grew, and redraws its charts for the filtered documents.
import { updateChart } from "./charts.js";
import {
  createElement,
  formatClusterTitle,
  formatCount,
  formatPercent,
  readEmbeddedJson,
  setChildren,
} from "./dom.js";
import { listActiveFilters } from "./status.js";
import { recountCells, replaceChartCells } from "./trend-cells.js";

const MAX_NAMED_CHANGES = 3; // in each direction

const sumValues = (values) => values.reduce((sum, value) => sum + value, 0);
const formatSpan = (periods) => [...new Set([periods[0], periods.at(-1)])].join(" to ");

/** Returns the periods of `cells` in two consecutive halves, with the most equal document totals. */
function splitPeriods(cells) {
  const totals = new Map(cells.map(({ period, total }) => [period, total]));
  const periods = [...totals.keys()];
  const createHalf = (part) => ({
    periods: part,
    total: sumValues(part.map((x) => totals.get(x))),
  });
  const splits = periods
    .slice(1)
    .map((_, index) => [periods.slice(0, index + 1), periods.slice(index + 1)].map(createHalf));
  const getImbalance = ([before, after]) => Math.abs(before.total - after.total);
  return splits.sort((a, b) => getImbalance(a) - getImbalance(b))[0];
}

const createChangeLabel = ({ label, before, after }) => [
  createElement("strong", {}, label),
  `, from ${formatPercent(before, 1)} to ${formatPercent(after, 1)}`,
];

/** Returns the `changes` in the direction of `sign`, the largest first. */
const rankChanges = (changes, sign) =>
  changes
    .filter(({ before, after }) => sign * (after - before) > 0)
    .sort((a, b) => sign * (b.after - b.before - (a.after - a.before)));

/** Returns the nodes of a list of the first of `changes`. */
function createChangeList(changes) {
  const items = changes.slice(0, MAX_NAMED_CHANGES).map(createChangeLabel);
  if (changes.length > items.length) items.push(`and ${changes.length - items.length} more`);
  return items.map((item, index) => [index > 0 && "; ", item]);
}

/** Returns the nodes of the verdicts in `rows`, those of growth.csv for one test of `clusters`. */
function describeGrowthTest(rows, clusters) {
  const changes = rows.map((row) => ({
    label: formatClusterTitle(clusters.find(({ cluster }) => cluster === row.cluster)),
    before: row.share_before,
    after: row.share_after,
    isSignificant: Boolean(row.verdict),
  }));
  const sentences = Object.entries({ grew: 1, shrank: -1 }).map(([verb, sign]) => {
    const ranked = rankChanges(changes, sign);
    const list = createChangeList(ranked.filter(({ isSignificant }) => isSignificant));
    if (list.length) return createElement("p", { class: verb }, `Clearly ${verb}: `, list, ".");
    const largest = sign > 0 && ranked[0];
    const remark = largest && [
      " The largest rise may be chance: ",
      createChangeLabel(largest),
      ".",
    ];
    return createElement("p", { class: verb }, `No cluster clearly ${verb}.`, remark);
  });
  const [{ test, split }] = rows;
  const subject = test === "trend" ? "The trend over the whole time" : "The change at compare_at";
  const note = createElement("p", { class: "note" }, `${subject}, before ${split} against since:`);
  return createElement("div", { class: test }, note, sentences);
}

/** Returns the nodes of the largest changes in a date chart's filtered `cells`, which are untested. */
function describeLargestChanges(cells) {
  const halves = splitPeriods(cells);
  if (!halves) return "These documents are not spread over two periods, so they have no trend.";
  const changes = [...Map.groupBy(cells, ({ label }) => label)].map(([label, clusterCells]) => {
    const [before, after] = halves.map(({ periods, total }) => {
      const halfCells = clusterCells.filter(({ period }) => periods.includes(period));
      return sumValues(halfCells.map(({ documents }) => documents)) / total;
    });
    return { label, before, after };
  });
  const sentences = [
    ["grew", "rise", 1],
    ["shrank", "fall", -1],
  ].map(([verb, noun, sign]) => {
    const [largest] = rankChanges(changes, sign);
    const content = largest
      ? [`Largest ${noun}: `, createChangeLabel(largest), "."]
      : `No share ${verb}.`;
    return createElement("p", { class: verb }, content);
  });
  const spans = halves.map(
    ({ periods, total }) => `${formatSpan(periods)} (${formatCount(total, "document")})`,
  );
  const caveat = "Changes under a filter are not tested, and may be chance.";
  const note = `Shares of ${spans.join(", against ")}. ${caveat}`;
  return [sentences, createElement("p", { class: "note" }, note)];
}

/** Returns the function that renders the Trends section of `explorer`. */
export function createTrendsView(explorer) {
  const { article, metadata, documents } = explorer;
  const breakdowns = [...article.querySelectorAll(".breakdown")].map((container) => {
    const figure = container.querySelector(".chart");
    const facetIndex = metadata.facets.findIndex(
      ({ column, kind }) => column === container.dataset.column && kind !== "number",
    );
    return { container, figure, facetIndex, spec: readEmbeddedJson(figure) };
  });
  let previousFilterKey;

  function renderBreakdown({ container, figure, facetIndex, spec }, filters) {
    const facet = metadata.facets[facetIndex];
    // A category's own filter would leave its chart a single column.
    const skippedIndex = facet?.kind === "category" ? facetIndex : undefined;
    const labels = filters.filter((x) => x.facetIndex !== (skippedIndex ?? -1)).map((x) => x.label);
    let cells = spec.data.values;
    let scope = "";
    if (labels.length && !facet)
      scope = "This chart ignores the filters, since the page does not hold the documents' values.";
    else if (labels.length) {
      const matches = explorer.selection.listMatchesInAnyNode(skippedIndex);
      cells = recountCells(cells, matches, facet, facetIndex);
      const source = documents.length < metadata.total ? " of the page's sample" : "";
      scope = `Only ${labels.join("; ")} (${formatCount(matches.length, "document")}${source}).`;
    }
    container.querySelector(".scope").textContent = scope;
    figure.hidden = !cells.length;
    if (cells.length)
      updateChart(figure, cells === spec.data.values ? undefined : replaceChartCells(spec, cells));
    if (facet?.kind !== "date") return;
    const tests = [...Map.groupBy(facet.growth, ({ test }) => test).values()];
    setChildren(
      container.querySelector(".growth"),
      labels.length
        ? describeLargestChanges(cells)
        : tests.map((rows) => describeGrowthTest(rows, metadata.clusters)),
    );
  }

  return () => {
    const filters = listActiveFilters(explorer).filter(({ isNode }) => !isNode);
    const filterKey = JSON.stringify(filters);
    if (filterKey === previousFilterKey) return;
    previousFilterKey = filterKey;
    for (const breakdown of breakdowns) renderBreakdown(breakdown, filters);
  };
}
