// Draws the map's points on a canvas.

const DEFAULT_POINT_COLOR = "#85898f";
const MIN_CIRCLE_RADIUS = 1.6; // smaller points are squares, which look the same and draw faster

function drawPoints(context, points, { projectX, projectY, width, height }, radius) {
  for (const point of points) {
    const x = projectX(point.x);
    const y = projectY(point.y);
    if (x < -radius || y < -radius || x > width + radius || y > height + radius) continue;
    if (radius < MIN_CIRCLE_RADIUS)
      context.fillRect(x - 0.9 * radius, y - 0.9 * radius, 1.8 * radius, 1.8 * radius);
    else {
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
    }
  }
}

/** Draws `matchesByCluster` in color and `nonMatches` in gray, and circles the active document. */
export function drawMap(canvas, viewport, explorer, { matchesByCluster, nonMatches }) {
  const { documents, clusters, activeDocument } = explorer;
  const { width, height, zoom, projectX, projectY } = viewport;
  const pixelRatio = Math.max(devicePixelRatio, viewport.isPrinting ? 3 : 1);
  Object.assign(canvas, { width: width * pixelRatio, height: height * pixelRatio });
  const context = canvas.getContext("2d");
  context.scale(pixelRatio, pixelRatio);
  const spacing = Math.sqrt((width * height * zoom) / documents.length);
  const radius = Math.min(5, Math.max(0.9, 0.24 * spacing));
  Object.assign(context, { fillStyle: DEFAULT_POINT_COLOR, globalAlpha: 0.2 });
  drawPoints(context, nonMatches, viewport, radius);
  const hasFewMatches = documents.length - nonMatches.length < Math.min(500, nonMatches.length);
  context.globalAlpha = hasFewMatches ? 1 : 0.8;
  for (const [cluster, matches] of matchesByCluster) {
    context.fillStyle = clusters.get(cluster)?.colour ?? DEFAULT_POINT_COLOR;
    drawPoints(context, matches, viewport, hasFewMatches ? Math.max(radius, 2.8) : radius);
  }
  if (activeDocument) {
    const strokeStyle = getComputedStyle(canvas).color;
    Object.assign(context, { globalAlpha: 1, lineWidth: 2.5, strokeStyle });
    context.beginPath();
    context.arc(projectX(activeDocument.x), projectY(activeDocument.y), radius + 5, 0, 2 * Math.PI);
    context.stroke();
  }
}
