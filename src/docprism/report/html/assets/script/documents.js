// Decodes a collection's documents from the payload that is embedded in the page.
import { createUnit, createUnlocatedUnit, formatReference } from "./mentions.js";

function decodeBase64(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

const BLANK_LABEL = "(blank)";
export const POOLED_LABEL = "(other)";

/** Returns the value at `index` of `facet` as the charts have it, with the rarer ones pooled. */
export const getPooledValue = ({ values, commonCount }, index) =>
  index < commonCount ? values[index] : POOLED_LABEL;

/** Appends the distinct `pooledValues` to those of `facet`, and points `indices` to them. */
function expandPooledValues(facet, indices, pooledValues = []) {
  facet.commonCount = facet.values.length;
  const indexByKey = new Map(facet.values.map((value, index) => [value.toLowerCase(), index]));
  pooledValues.forEach((value, row) => {
    if (value === null) return;
    const label = value || BLANK_LABEL;
    const key = label.toLowerCase();
    if (!indexByKey.has(key)) indexByKey.set(key, facet.values.push(label) - 1);
    indices[row] = indexByKey.get(key);
  });
}

/** Returns the text units of each document in `columns`: its passages, or else itself alone. */
function decodeUnits({ passages, ...columns }) {
  const decodeUnit = (source, index) =>
    createUnit({
      start: source.start?.[index] ?? null,
      length: source.length?.[index] ?? 1,
      isPassage: source === passages,
      content: source.content[index],
      cluster: source.cluster[index],
      subcluster: source.subcluster[index],
      secondChoice: source.second?.[index] ?? 0,
      probability: source.probability[index],
    });
  if (!passages) return columns.id.map((_, index) => [decodeUnit(columns, index)]);
  let passageIndex = 0;
  const units = passages.count.map((length) =>
    Array.from({ length }, () => decodeUnit(passages, passageIndex++)),
  );
  for (const [index, cluster, subcluster] of passages.unlocated)
    units[index].push(createUnlocatedUnit(units[index], cluster, subcluster));
  return units;
}

/** Gives the units in `review` their `reviewRank` and second choice, and their documents a rank. */
function markReviewUnits(documents, review) {
  const ids = new Set(review.flatMap(([reference]) => [reference, reference.replace(/@\d+$/, "")]));
  const reviewed = documents.filter((doc) => ids.has(doc.id));
  review.forEach(([reference, secondChoice], index) => {
    for (const doc of reviewed) {
      const unit = doc.fitted.units.find((x) => formatReference(doc.id, x.start) === reference);
      if (!unit) continue;
      Object.assign(unit, { reviewRank: index + 1, secondChoice });
      doc.reviewRank ||= index + 1;
    }
  });
}

/**
 * Returns the documents of `payload`, which are in random order. `cluster`, the main one, and
 * `secondChoice` are 0 for none, and `facetIndices` has an index into the values of each of
 * `facets`, which gain their rarer values. `similarIndices` are indices into the result.
 * `reviewRank` is the first position of one of its `units` in `review`, from 1, or 0.
 */
export async function decodeDocuments(payload, facets, review) {
  const stream = new Response(decodeBase64(payload)).body;
  const columns = await new Response(stream.pipeThrough(new DecompressionStream("gzip"))).json();
  for (const facet of facets)
    expandPooledValues(facet, columns.facets[facet.column], columns.pooled[facet.column]);
  const truncatedIndices = new Set(columns.truncated);
  const exampleIndices = new Set(columns.passages?.examples);
  const units = decodeUnits(columns);
  const documents = columns.id.map((id, index) => ({
    id,
    name: columns.name[index] ?? id,
    text: columns.text[index],
    isTruncated: truncatedIndices.has(index),
    content: columns.content[index],
    fitted: {
      units: units[index],
      probability: columns.probability[index],
      isExample: exampleIndices.has(index),
      cluster: columns.cluster[index],
      secondChoice: columns.second[index],
      subcluster: columns.subcluster[index],
      isOutlier: Boolean(columns.outlier[index]),
    },
    units: null,
    isExample: false,
    cluster: 0,
    secondChoice: 0,
    subcluster: null,
    isMoved: false,
    isConfirmed: false,
    probability: 0,
    typicality: columns.typicality[index],
    isOutlier: false,
    x: columns.x[index],
    y: columns.y[index],
    facetIndices: facets.map((facet) => columns.facets[facet.column][index]),
    similarIndices: columns.similar[index],
    rank: 0,
    reviewRank: 0,
    foldedText: null,
  }));
  markReviewUnits(documents, review);
  // `rank` is by typicality within a cluster, so sorting by it interleaves the clusters.
  const counts = new Map();
  for (const doc of documents.toSorted((a, b) => b.typicality - a.typicality)) {
    const { cluster } = doc.fitted;
    counts.set(cluster, (counts.get(cluster) ?? 0) + 1);
    doc.rank = cluster ? counts.get(cluster) + cluster / 1e6 : documents.length + 1;
  }
  return documents;
}
