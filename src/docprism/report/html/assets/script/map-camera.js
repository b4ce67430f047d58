// The map's viewport: zooming and panning with d3-zoom.

const MAP_MARGIN = 22; // pixels
const MAX_ZOOM = 60;
const MAX_FIT_ZOOM = 5;
const ZOOM_BY_KEY = { "+": 1.7, "=": 1.7, "-": 1 / 1.7 };
const PAN_BY_KEY = {
  ArrowLeft: [60, 0],
  ArrowRight: [-60, 0],
  ArrowUp: [0, 60],
  ArrowDown: [0, -60],
};

/** Returns the bounding box of `points`; `x` and `y` are its center. */
function computeBounds(points) {
  const measureAxis = (axis) => {
    let min = Infinity;
    let max = -Infinity;
    for (const point of points) {
      min = Math.min(min, point[axis]);
      max = Math.max(max, point[axis]);
    }
    return [(min + max) / 2, Math.max(max - min, 1e-3)];
  };
  const [x, width] = measureAxis("x");
  const [y, height] = measureAxis("y");
  return { x, y, width, height };
}

/** Returns the mapping between layout coordinates in `bounds` and pixels, under `transform`. */
function createViewport(bounds, [width, height], transform) {
  const baseScale = Math.min(
    (width - 2 * MAP_MARGIN) / bounds.width,
    (height - 2 * MAP_MARGIN) / bounds.height,
  );
  const scale = baseScale * transform.k;
  const [left, top] = transform.apply([
    width / 2 - baseScale * bounds.x,
    height / 2 - baseScale * bounds.y,
  ]);
  return {
    width,
    height,
    scale,
    zoom: transform.k,
    projectX: (x) => left + scale * x,
    projectY: (y) => top + scale * y,
    unproject: (x, y) => [(x - left) / scale, (y - top) / scale],
  };
}

/** Returns the camera of the element `map`. It calls `onMove` after each zoom or pan. */
export function createMapCamera(map, documents, onMove) {
  const bounds = computeBounds(documents);
  const mapSelection = d3.select(map);
  let transform = d3.zoomIdentity;
  const getSize = () => [map.clientWidth, map.clientHeight];
  const getViewport = () => createViewport(bounds, getSize(), transform);
  const getFullViewport = (size) => createViewport(bounds, size, d3.zoomIdentity);
  const startTransition = () =>
    matchMedia("(prefers-reduced-motion)").matches
      ? mapSelection
      : mapSelection.transition().duration(350);

  /** Returns the transform, clamped so that at most a third of the viewport is outside the map. */
  function constrainTransform({ x, y, k }) {
    const overscroll = Math.min(1, k - 1) / 3;
    const clampOffset = (offset, length) =>
      Math.min(overscroll * length, Math.max(offset, (1 - k - overscroll) * length));
    return d3.zoomIdentity
      .translate(clampOffset(x, map.clientWidth), clampOffset(y, map.clientHeight))
      .scale(k);
  }

  const zoom = d3
    .zoom()
    .scaleExtent([1, MAX_ZOOM])
    .clickDistance(4)
    .constrain(constrainTransform)
    .touchable(true)
    // One finger scrolls the page. Two fingers pan and zoom the map.
    .filter((event) => !event.button && (event.type !== "touchstart" || event.touches.length > 1))
    .on("zoom", (event) => {
      transform = event.transform;
      onMove();
    });
  mapSelection.call(zoom);

  /** Zooms and pans to `points`, or to the full map if it is empty. */
  function fitPoints(points) {
    const box = points.length ? computeBounds(points) : bounds;
    const { width, height, scale, projectX, projectY } = getFullViewport(getSize());
    const fitZoom = Math.min(width / box.width, height / box.height) / scale;
    const k = Math.max(1, Math.min(0.7 * fitZoom, MAX_FIT_ZOOM));
    const x = width / 2 - k * projectX(box.x);
    const y = height / 2 - k * projectY(box.y);
    startTransition().call(zoom.transform, constrainTransform({ x, y, k }));
  }

  /** Performs the action that is bound to `key`, and returns whether there is one. */
  function handleKey(key) {
    if (ZOOM_BY_KEY[key]) startTransition().call(zoom.scaleBy, ZOOM_BY_KEY[key]);
    else if (PAN_BY_KEY[key])
      mapSelection.call(zoom.translateBy, ...PAN_BY_KEY[key].map((pixels) => pixels / transform.k));
    else if (key === "0") fitPoints([]);
    else return false;
    return true;
  }

  return { fitPoints, handleKey, getViewport, getFullViewport };
}
