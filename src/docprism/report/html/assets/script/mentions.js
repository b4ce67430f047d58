// The clusters that a document mentions. Its text units are its passages, or else itself alone.
// A unit has a `cluster`, which is 0 if it is no mention, a `subcluster`, and a `start` and a
// `length` in code points. Units are immutable, so that the fitted ones survive the edits.

/** The `content` of a unit or a document that says nothing. Equal texts share a positive one. */
export const BLANK_CONTENT = -1;

/** Returns a unit of `fields`. Without a `start` it is a mention that no passage accounts for. */
export const createUnit = (fields) => ({
  start: null,
  length: 1,
  isPassage: false,
  content: 0,
  cluster: 0,
  subcluster: null,
  secondChoice: 0,
  probability: 1,
  reviewRank: 0,
  isMoved: false,
  isConfirmed: false,
  ...fields,
});

/** Returns a mention without a passage, which weighs as the mean of the passages among `units`. */
export function createUnlocatedUnit(units, cluster, subcluster) {
  const lengths = units.filter((unit) => unit.isPassage).map(({ length }) => length);
  const length = lengths.reduce((sum, value) => sum + value, 0) / lengths.length;
  return createUnit({ cluster, subcluster, length });
}

/** Returns the `key` and the `weight` of each value of `field` in `units`, the heaviest first. */
function rankByLength(units, field) {
  const sumLengths = (members) => members.reduce((sum, { length }) => sum + length, 0);
  const totalLength = sumLengths(units);
  // As in the result files, a tie goes to the lower number or letter, and no subcluster is last.
  return [...Map.groupBy(units, (unit) => unit[field])]
    .map(([key, members]) => ({ key, weight: sumLengths(members) / totalLength }))
    .sort((a, b) => b.weight - a.weight || !a.key - !b.key || (a.key < b.key ? -1 : 1));
}

/** Returns the `cluster` and the `weight` of each membership of `doc`, the main one first. */
export const listMemberships = ({ units }) =>
  rankByLength(
    units.filter(({ cluster }) => cluster),
    "cluster",
  ).map(({ key, weight }) => ({ cluster: key, weight }));

/** Returns the most probable unit of `doc` that satisfies `predicate`, if there is any. */
export function findBestUnit({ units }, predicate) {
  let best;
  for (const unit of units)
    if (!(best?.probability >= unit.probability) && predicate(unit)) best = unit;
  return best;
}

/** Replaces the units of `doc`, and derives its main cluster as the result files do. */
export function setUnits(doc, units) {
  doc.units = units;
  const [main, second] = listMemberships(doc);
  const mainUnits = units.filter(({ cluster }) => cluster === main.cluster);
  const best = findBestUnit({ units: mainUnits }, Boolean);
  Object.assign(doc, {
    cluster: main.cluster,
    subcluster: rankByLength(mainUnits, "subcluster")[0].key,
    secondChoice: second?.cluster ?? (best.isPassage ? 0 : best.secondChoice),
    probability: best.probability,
    isMoved: mainUnits.some(({ isMoved }) => isMoved),
    isConfirmed: best.isConfirmed,
  });
}

/** Returns, for each truthy result of `getKey`, how many `documents` have a unit with that key. */
export function countMentions(documents, getKey, getUnits = (doc) => doc.units) {
  const tallies = new Map();
  for (const doc of documents)
    for (const unit of getUnits(doc)) {
      const key = getKey(unit);
      if (!key) continue;
      const tally = tallies.get(key);
      if (!tally) tallies.set(key, { count: 1, lastDocument: doc });
      else if (tally.lastDocument !== doc) {
        tally.count += 1;
        tally.lastDocument = doc;
      }
    }
  return new Map([...tallies].map(([key, { count }]) => [key, count]));
}

/** Returns how many `documents` mention each cluster, each group of `clusters`, and any cluster. */
export const countByNode = (documents, clusters) => ({
  clusterCounts: countMentions(documents, (unit) => unit.cluster),
  groupCounts: countMentions(documents, (unit) => clusters.get(unit.cluster)?.group),
  assignedCount: documents.filter((doc) => doc.cluster).length,
});

/** Returns the function that gives a unit's [start, end] in `text`, in UTF-16 code units. */
export function createUnitLocator(text) {
  const astralOffsets = [...text.matchAll(/[\u{10000}-\u{10ffff}]/gu)].map(
    (match, index) => match.index - index,
  );
  const convertOffset = (offset) =>
    Math.min(text.length, offset + astralOffsets.findLastIndex((other) => other < offset) + 1);
  return ({ start, length }) => [convertOffset(start), convertOffset(start + length)];
}

/** Returns how an edit and review.csv name the passage at `start` of the document `id`, or `id`. */
export const formatReference = (id, start) => (start == null ? id : `${id}@${start}`);
