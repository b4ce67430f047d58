// The map view: schedules its drawing, and handles its pointer and keyboard events.
import { createElement, formatClusterTitle, setChildren } from "./dom.js";
import { createSelectionExcerpt } from "./excerpts.js";
import { createMapCamera } from "./map-camera.js";
import { buildLabels, renderLabels } from "./map-labels.js";
import { drawMap } from "./map-points.js";

const HIT_RADIUS = 14; // pixels around the pointer
const PRINT_MAP_SIZE = [680, 520]; // as in print.css

/** Returns the function that renders the map of `explorer`. */
export function createMapView(explorer) {
  const [map, canvas, labelLayer, tooltip] = [".map", "canvas", ".labels", ".tip"].map((selector) =>
    explorer.root.querySelector(selector),
  );
  const camera = createMapCamera(map, explorer.documents, () => {
    tooltip.hidden = true;
    scheduleFrame();
  });
  let points, labels, quadtree;
  let previousNodeKey = "";
  let isFrameScheduled = false;

  /** Returns the cluster whose color `doc` has: the selected one that it mentions, or its main one. */
  function getDrawnCluster(doc) {
    const { unitPredicate, getFocusUnit } = explorer.selection;
    return (unitPredicate ? getFocusUnit(doc) : doc).cluster;
  }

  function drawFrame(isPrinting = matchMedia("print").matches) {
    isFrameScheduled = false;
    if (!points || !(isPrinting || map.clientWidth)) return;
    const viewport = isPrinting ? camera.getFullViewport(PRINT_MAP_SIZE) : camera.getViewport();
    drawMap(canvas, { ...viewport, isPrinting }, explorer, points);
    renderLabels(labelLayer, labels, viewport, (changes) => explorer.updateState(changes));
  }

  function scheduleFrame() {
    if (!isFrameScheduled) requestAnimationFrame(() => drawFrame());
    isFrameScheduled = true;
  }

  /** Returns the matching document nearest to the pointer of `event`, within HIT_RADIUS. */
  function findNearestDocument(event) {
    if (event.target !== canvas) return undefined;
    const { unproject, scale } = camera.getViewport();
    quadtree ??= d3.quadtree(
      explorer.selection.matches,
      (doc) => doc.x,
      (doc) => doc.y,
    );
    return quadtree.find(...unproject(event.offsetX, event.offsetY), HIT_RADIUS / scale);
  }

  function updateTooltip(event) {
    const doc = event.type === "mousemove" && !event.buttons && findNearestDocument(event);
    tooltip.hidden = !doc;
    map.classList.toggle("pointing", Boolean(doc));
    if (!doc) return;
    const cluster = explorer.clusters.get(getDrawnCluster(doc));
    setChildren(
      tooltip,
      createElement("strong", {}, cluster ? formatClusterTitle(cluster) : "No cluster"),
      createSelectionExcerpt(explorer, doc),
    );
    const fitsBelow = event.offsetY + HIT_RADIUS + tooltip.offsetHeight < map.clientHeight;
    tooltip.style.left = `${Math.max(0, Math.min(event.offsetX + HIT_RADIUS, map.clientWidth - tooltip.offsetWidth))}px`;
    tooltip.style.top = `${event.offsetY + (fitsBelow ? HIT_RADIUS : -HIT_RADIUS - tooltip.offsetHeight)}px`;
  }

  map.addEventListener("mousemove", updateTooltip);
  map.addEventListener("mouseleave", updateTooltip);
  map.addEventListener("click", (event) => {
    const doc = findNearestDocument(event);
    if (doc) explorer.updateState({ document: doc.id });
  });
  map.addEventListener("keydown", (event) => {
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    if (!hasModifier && camera.handleKey(event.key)) event.preventDefault();
  });
  for (const button of explorer.root.querySelectorAll("[data-press]")) {
    button.addEventListener("click", () => camera.handleKey(button.dataset.press));
  }
  new ResizeObserver(scheduleFrame).observe(map);
  addEventListener("beforeprint", () => drawFrame(true));
  addEventListener("afterprint", scheduleFrame);
  addEventListener("themechange", scheduleFrame);

  return () => {
    const { selection, state, documents } = explorer;
    const matches = new Set(selection.matches);
    points = {
      matchesByCluster: Map.groupBy(selection.matches, getDrawnCluster),
      nonMatches: documents.filter((doc) => !matches.has(doc)),
    };
    labels = buildLabels(explorer);
    quadtree = null;
    const { nodePredicate } = selection;
    const nodeKey = nodePredicate ? `${state.group} ${state.cluster} ${state.subcluster}` : "";
    if (nodeKey !== previousNodeKey && map.clientWidth) {
      previousNodeKey = nodeKey;
      camera.fitPoints(nodePredicate ? documents.filter(nodePredicate) : []);
    }
    scheduleFrame();
  };
}
