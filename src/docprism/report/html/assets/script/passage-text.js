// A document's text in the reader, with its passages marked by cluster.
import { createClusterLabel, createElement, createNote, formatClusterTitle } from "./dom.js";
import { createMoveForms } from "./edit-forms.js";
import { describeMove } from "./edits.js";
import { createHighlighter } from "./excerpts.js";
import { BLANK_CONTENT, createUnitLocator } from "./mentions.js";

/** Returns the description and the forms of `passage` of `doc`, which the user has chosen. */
function createPassagePanel(explorer, doc, passage) {
  const cluster = explorer.clusters.get(passage.cluster);
  const subcluster = cluster?.subclusters.find((x) => x.subcluster === passage.subcluster);
  const details = [
    cluster ? createClusterLabel(cluster) : "No mention: no cluster fits it well enough",
    subcluster && ` · ${subcluster.subcluster}: ${subcluster.name}`,
    cluster &&
      ` · ${passage.isMoved ? describeMove(passage) : `probability ${passage.probability.toFixed(2)}`}`,
  ];
  const forms = createMoveForms(explorer, doc, passage);
  return createElement("div", { class: "passage-panel", dir: "ltr" }, createNote(details), forms);
}

/** Returns the inline control of `passage`, whose text is `content`. Activating it calls `onclick`. */
function createPassageMark({ clusters, selection }, passage, content, isOpen, onclick) {
  const cluster = clusters.get(passage.cluster);
  const title = cluster ? formatClusterTitle(cluster) : "No mention";
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onclick();
  };
  // A button element cannot wrap within a line of text.
  const attributes = {
    role: "button",
    class: `passage${cluster && selection.unitPredicate?.(passage) ? " selected" : ""}`,
    style: cluster && `--colour: ${cluster.colour}`,
    title,
    "aria-expanded": `${isOpen}`,
    "data-key": `passage ${passage.start}`,
    "data-number": cluster?.cluster,
    onclick: () => getSelection().isCollapsed && onclick(), // a drag selects text
    onkeydown,
  };
  const mark = createElement("span", attributes, content);
  mark.setAttribute("aria-label", `${mark.textContent} (${title})`);
  return mark;
}

/**
 * Returns the element of the text of `doc`, or null if there is nothing to display. The passage at
 * `openStart` is followed by its forms. Activating a passage calls `onToggle` with its start.
 */
export function createMarkedText(explorer, doc, openStart, onToggle) {
  const highlightRange = createHighlighter(doc, explorer.query.patterns);
  const locateUnit = createUnitLocator(doc.text);
  const passages = doc.units.filter((unit) => unit.isPassage && unit.content !== BLANK_CONTENT);
  const nodes = [];
  let offset = 0;
  for (const passage of passages) {
    const [start, end] = locateUnit(passage);
    const isOpen = passage.start === openStart;
    const placeholder = `[characters ${passage.start} to ${passage.start + passage.length}]`;
    const content = start < end ? highlightRange(start, end) : placeholder;
    const gap =
      start < end
        ? highlightRange(offset, start)
        : [highlightRange(offset, start), nodes.length > 0 && " "];
    nodes.push(
      gap,
      createPassageMark(explorer, passage, content, isOpen, () => onToggle(passage.start)),
      isOpen && createPassagePanel(explorer, doc, passage),
    );
    offset = end;
  }
  if (!doc.text && !nodes.length) return null;
  return createElement("div", { class: "text", dir: "auto" }, nodes, highlightRange(offset));
}
