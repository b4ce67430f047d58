// The map's non-overlapping labels: groups, then clusters, then subclusters as the zoom increases.
import { createElement, setChildren } from "./dom.js";
import { NO_NODE_SELECTED } from "./selection.js";

const MIN_CLUSTER_ZOOM = 1.5;
const MIN_SUBCLUSTER_ZOOM = 2;
const MIN_PARENT_RADIUS = 85; // pixels; the subclusters of a smaller cluster are not labeled
const MAX_FILTERED_LABELS = 10; // more labels would cover the matches
const MAX_OVERVIEW_LABELS = 20; // up to this total, clusters are labeled along with their groups
const MAX_LINE_LENGTH = 16;
const MAX_LABEL_LENGTH = 48;
const FONTS = { group: [700, 15], cluster: [600, 13], subcluster: [400, 12] }; // as in explorer.css
const LABEL_OFFSETS = [0, -0.6, 0.6, -1.1, 1.1]; // vertical, in label heights
const MIN_COVERED_POINTS = 12; // a label would hide fewer points entirely, so it is offset
const NON_COVERING_OFFSETS = [-0.9, 0.9];
const HIT_CELL_SIZE = 6; // pixels; at least the radius of a point
const HIT_AVOIDANCE_STEP = 8; // pixels between the positions that a label tries

/** Returns the lines of `name`: two of about equal length, if it is long and has a space. */
function wrapLabel(name) {
  const text = name.length > MAX_LABEL_LENGTH ? `${name.slice(0, MAX_LABEL_LENGTH)}…` : name;
  const getCenterDistance = (index) => Math.abs(index - text.length / 2);
  const [breakIndex] = [...text.matchAll(/ /g)]
    .map(({ index }) => index)
    .sort((a, b) => getCenterDistance(a) - getCenterDistance(b));
  if (text.length <= MAX_LINE_LENGTH || !breakIndex) return [text];
  return [text.slice(0, breakIndex), text.slice(breakIndex + 1)];
}

const computeMedian = (values) => Float32Array.from(values).sort()[values.length >> 1];

/** Returns a label at the median of `points`. Clicking it merges `changes` into the state. */
function createLabel(level, name, points, changes) {
  const x = computeMedian(points.map((point) => point.x));
  const y = computeMedian(points.map((point) => point.y));
  const distances = points.map((point) => Math.hypot(point.x - x, point.y - y));
  const radius = Math.SQRT2 * computeMedian(distances);
  const stateChanges = { ...NO_NODE_SELECTED, ...changes };
  return { level, lines: wrapLabel(name), x, y, radius, count: points.length, stateChanges };
}

const sortLabels = (labels) => labels.filter(Boolean).sort((a, b) => b.count - a.count);

/** Returns the candidate labels of all levels for the matches, by their main cluster, largest first. */
export function buildLabels({ groups, clusters, selection }) {
  const matchesByCluster = Map.groupBy(selection.matches, (doc) => doc.cluster);
  const clusterLabels = [...matchesByCluster].map(([number, matches]) => {
    const cluster = clusters.get(number);
    if (!cluster)
      return {
        ...createLabel("subcluster", "no cluster", matches, { only: "none" }),
        children: [],
      };
    const bySubcluster = Map.groupBy(matches, (doc) => doc.subcluster);
    const changes = { cluster: `${number}` };
    const children = cluster.subclusters.map(
      ({ subcluster, name }) =>
        bySubcluster.has(subcluster) &&
        createLabel("subcluster", name, bySubcluster.get(subcluster), { ...changes, subcluster }),
    );
    const label = createLabel("cluster", cluster.name, matches, changes);
    return { ...label, children: sortLabels(children), isUngrouped: !cluster.group };
  });
  const isSubset = selection.isFiltered || Boolean(selection.nodePredicate);
  const byGroup = Map.groupBy(
    isSubset ? [] : selection.matches,
    (doc) => clusters.get(doc.cluster)?.group,
  );
  const groupLabels = [...groups.values()].map(
    ({ group, name }) =>
      byGroup.has(group) && createLabel("group", name, byGroup.get(group), { group: `${group}` }),
  );
  // Without a filter, the hits are the mentions outside the region of the selected node.
  const { isFiltered, unitPredicate, matches } = selection;
  const isElsewhere = (doc) => unitPredicate && !unitPredicate(doc);
  const hits = isFiltered ? matches : matches.filter(isElsewhere);
  return { groups: sortLabels(groupLabels), clusters: sortLabels(clusterLabels), isSubset, hits };
}

/** Returns the labels to display at `zoom`, in order of priority. */
function selectLabels({ groups, clusters, isSubset }, { zoom, scale }) {
  if (groups.length && zoom < MIN_CLUSTER_ZOOM)
    return groups.length + clusters.length <= MAX_OVERVIEW_LABELS
      ? [...groups, ...clusters]
      : [...groups, ...clusters.filter(({ isUngrouped }) => isUngrouped)];
  if (isSubset && zoom < MIN_CLUSTER_ZOOM) return clusters.slice(0, MAX_FILTERED_LABELS);
  const parents = clusters.filter(
    ({ radius }) => zoom >= MIN_SUBCLUSTER_ZOOM && radius * scale >= MIN_PARENT_RADIUS,
  );
  return [...clusters, ...parents.flatMap(({ children }) => children)];
}

const hasOverlap = (a, b) =>
  a.left < b.left + b.width &&
  b.left < a.left + a.width &&
  a.top < b.top + b.height &&
  b.top < a.top + a.height;

/** Returns the predicate for a box that covers or touches one of `hits` in `viewport`. */
function createHitDetector(hits, { projectX, projectY, width }) {
  const getCell = (pixels) => Math.floor(pixels / HIT_CELL_SIZE);
  const stride = getCell(width) + 1;
  const cells = new Set();
  for (const hit of hits) {
    const x = projectX(hit.x);
    if (x >= 0 && x <= width) cells.add(getCell(projectY(hit.y)) * stride + getCell(x));
  }
  return (box) => {
    const [firstColumn, lastColumn] = [getCell(box.left) - 1, getCell(box.left + box.width) + 1];
    for (let row = getCell(box.top) - 1; row <= getCell(box.top + box.height) + 1; row++)
      for (let column = firstColumn; column <= lastColumn; column++)
        if (cells.has(row * stride + column)) return true;
    return false;
  };
}

/** Returns the [x, y] offsets, nearest first, that a label of `height` tries around its points. */
function listLabelOffsets({ count, radius }, [width, height], scale, avoidsHits) {
  if (!avoidsHits)
    return (count < MIN_COVERED_POINTS ? NON_COVERING_OFFSETS : LABEL_OFFSETS).map((offset) => [
      0,
      offset * height,
    ]);
  const stepCount = Math.ceil((1.3 * radius * scale + 2 * HIT_CELL_SIZE) / HIT_AVOIDANCE_STEP) + 1;
  return Array.from({ length: stepCount }, (_, step) => step * HIT_AVOIDANCE_STEP).flatMap((gap) =>
    [-1, 1].flatMap((sign) => [
      [0, sign * (gap + height / 2)],
      [sign * (gap + width / 2), 0],
    ]),
  );
}

/** Lays out `labels` greedily in `container`, skipping those that would cover a label or a hit. */
export function renderLabels(container, labels, viewport, onSelect) {
  const context = document.createElement("canvas").getContext("2d");
  const { fontFamily } = getComputedStyle(container);
  const zoomButtonsBox = { left: viewport.width - 180, top: 0, width: 180, height: 44 };
  const occupiedBoxes = [zoomButtonsBox];
  const coversHit = createHitDetector(labels.hits, viewport);
  const isVacant = (box) =>
    box.top >= 0 &&
    box.top + box.height <= viewport.height &&
    !occupiedBoxes.some((other) => hasOverlap(box, other)) &&
    !(labels.hits.length && coversHit(box));
  const nodes = selectLabels(labels, viewport).map((label) => {
    const x = viewport.projectX(label.x);
    const y = viewport.projectY(label.y);
    if (x < 0 || y < 0 || x > viewport.width || y > viewport.height) return null;
    const [fontWeight, fontSize] = FONTS[label.level];
    context.font = `${fontWeight} ${fontSize}px ${fontFamily}`;
    const width = Math.max(...label.lines.map((line) => context.measureText(line).width)) + 12;
    const height = 1.25 * fontSize * label.lines.length + 2;
    const box = listLabelOffsets(label, [width, height], viewport.scale, labels.hits.length > 0)
      .map(([offsetX, offsetY]) => {
        const left = Math.max(0, Math.min(x + offsetX - width / 2, viewport.width - width));
        return { left, top: y + offsetY - height / 2, width, height };
      })
      .find(isVacant);
    if (!box) return null;
    occupiedBoxes.push(box);
    const onclick = (event) => {
      event.stopPropagation();
      onSelect(label.stateChanges);
    };
    const style = `left: ${box.left + 2}px; top: ${box.top + 1}px`;
    return createElement("span", { class: label.level, style, onclick }, label.lines.join("\n"));
  });
  setChildren(container, nodes);
}
