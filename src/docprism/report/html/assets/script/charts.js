// Renders the Vega-Lite charts, for the screen and for printing.
import { createElement, readEmbeddedJson, setChildren } from "./dom.js";

const PRINT_WIDTH = 680;
const RENDER_DELAY_MS = 30; // between two print copies, so that input events are handled
const HEATMAP_LABEL_WIDTH = 210;
const MAX_OVERFLOW_WIDTH = 540; // a container at least this wide never scrolls
const PRINT_REFRESH_DELAY_MS = 1000; // after the last change of a chart's data

const specOverrideByFigure = new Map();
const chartByFigure = new Map();
const printQueue = new Set(); // the containers of the missing print copies
let chartObserver, printTimeoutId;

/** Returns a chart's width. A heatmap's cell width is bounded, so it may exceed `availableWidth`. */
function computeChartWidth({ data, layer }, availableWidth) {
  const findLayer = (type) => layer.find(({ mark }) => mark.type === type);
  const cellLayer = findLayer("rect");
  if (!cellLayer) return availableWidth;
  const columnCount = new Set(data.values.map((row) => row[cellLayer.encoding.x.field])).size;
  const minWidth = HEATMAP_LABEL_WIDTH + columnCount * (findLayer("text") ? 36 : 7);
  const maxWidth = HEATMAP_LABEL_WIDTH + columnCount * 130;
  return Math.max(Math.min(availableWidth, maxWidth), Math.min(minWidth, MAX_OVERFLOW_WIDTH));
}

/** Renders the spec of `figure` into `container`. The returned `promise` is that of vegaEmbed. */
function renderChart(figure, container, availableWidth) {
  const { title: _, ...spec } = specOverrideByFigure.get(figure) ?? readEmbeddedJson(figure);
  const sizedSpec = {
    ...spec,
    config: JSON.parse(document.getElementById("chart-theme").textContent),
    width: computeChartWidth(spec, availableWidth),
    background: "transparent",
    autosize: { type: "fit-x", contains: "padding" },
  };
  const wrapper = createElement("div", { "aria-hidden": "true" }); // the figure has a caption
  setChildren(container, wrapper);
  // With `ast`, Vega interprets its expressions, so the content security policy can forbid eval.
  const promise = vegaEmbed(wrapper, sizedSpec, { actions: false, renderer: "svg", ast: true });
  return { availableWidth, overflows: sizedSpec.width > availableWidth, promise };
}

/** Renders each chart when it nears the viewport, since a large study has hundreds. */
export function renderChartsLazily() {
  chartObserver = new IntersectionObserver(
    (entries) => {
      for (const { target: figure } of entries.filter((entry) => entry.isIntersecting)) {
        const container = figure.querySelector(".drawing");
        const previous = chartByFigure.get(figure);
        if (!container.clientWidth || previous?.availableWidth === container.clientWidth) continue;
        previous?.promise.then((result) => result.finalize());
        container.style.minHeight = `${container.offsetHeight}px`; // so that the page does not jump
        const chart = renderChart(figure, container, container.clientWidth);
        chart.promise.then(() => container.style.removeProperty("min-height"));
        chartByFigure.set(figure, chart);
        figure.classList.toggle("scrolls", chart.overflows);
      }
    },
    { rootMargin: "300px" },
  );

  function observeCharts() {
    chartObserver.disconnect();
    for (const figure of document.querySelectorAll(".chart")) chartObserver.observe(figure);
  }

  observeCharts();
  addEventListener("resize", observeCharts);
}

/** Makes `figure` draw `spec`, or its embedded spec if that is undefined. */
export function updateChart(figure, spec) {
  if (spec === specOverrideByFigure.get(figure)) return;
  specOverrideByFigure.set(figure, spec);
  if (chartByFigure.has(figure)) chartByFigure.get(figure).availableWidth = null;
  chartObserver.unobserve(figure);
  chartObserver.observe(figure);
  printQueue.add(setChildren(figure.querySelector(".printed")));
  schedulePrintCopies(PRINT_REFRESH_DELAY_MS);
}

async function renderPrintCopy(container) {
  printQueue.delete(container);
  (await renderChart(container.parentElement, container, PRINT_WIDTH).promise).finalize();
}

function schedulePrintCopies(delayMs) {
  clearTimeout(printTimeoutId);
  printTimeoutId = setTimeout(async () => {
    const [container] = printQueue;
    if (!container) return;
    await renderPrintCopy(container);
    schedulePrintCopies(RENDER_DELAY_MS);
  }, delayMs);
}

/** Renders each chart's print copy in advance, since Firefox prints without awaiting promises. */
export function renderPrintCharts() {
  for (const container of document.querySelectorAll(".printed")) printQueue.add(container);
  let collapsedDetails = [];
  addEventListener("beforeprint", () => {
    collapsedDetails = [...document.querySelectorAll("section > details:not([open])")];
    for (const details of collapsedDetails) details.open = true;
    for (const container of [...printQueue]) renderPrintCopy(container);
  });
  addEventListener("afterprint", () => {
    for (const details of collapsedDetails) details.open = false;
  });
  schedulePrintCopies(RENDER_DELAY_MS);
}
