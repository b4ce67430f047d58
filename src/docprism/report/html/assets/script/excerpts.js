// A document's text, or an excerpt of it, with the search matches highlighted.
import { createElement } from "./dom.js";
import { createUnitLocator } from "./mentions.js";
import { findMatchSpans } from "./search.js";

const EXCERPT_LENGTH = 170;
const MAX_WORD_LENGTH = 20;
const CONTEXT_LENGTH = 60; // characters before the first match
const MAX_HIGHLIGHTS = 2000;
const MAX_EXCERPT_HIGHLIGHTS = 5;

/** Returns the nodes of `text` from `start` to `end`, with each of `spans` in a mark element. */
function highlightSpans(text, spans, start, end) {
  const nodes = [];
  let offset = start;
  for (const span of spans.filter((other) => other[0] < end && other[1] > start)) {
    const [spanStart, spanEnd] = [Math.max(span[0], start), Math.min(span[1], end)];
    nodes.push(
      text.slice(offset, spanStart),
      createElement("mark", {}, text.slice(spanStart, spanEnd)),
    );
    offset = spanEnd;
  }
  return [...nodes, text.slice(offset, end)];
}

/** Returns the function that gives the nodes of a range of `doc`, with the matches of `patterns`. */
export function createHighlighter(doc, patterns) {
  const spans = findMatchSpans(doc, patterns, MAX_HIGHLIGHTS);
  return (start, end = doc.text.length) => highlightSpans(doc.text, spans, start, end);
}

/** Returns the nodes of `text` around the first of `spans`, or from `min`, and at most to `max`. */
function excerptRange(text, spans, [min, max]) {
  const [matchStart, matchEnd] = spans[0] ?? [min, min];
  const isLate = matchEnd - min > EXCERPT_LENGTH - CONTEXT_LENGTH;
  let start = isLate ? Math.max(min, matchStart - CONTEXT_LENGTH) : min;
  if (start > min) start += text.slice(start, matchStart).indexOf(" ") + 1;
  let end = start + EXCERPT_LENGTH;
  if (end < max) end += text.slice(end, end + MAX_WORD_LENGTH).search(/\s|$/);
  end = Math.min(end, max);
  return [start > min && "…", highlightSpans(text, spans, start, end), end < max && "…"];
}

/** Returns the nodes of the start or the first match of `patterns` in `passage`, or else in `doc`. */
function createExcerpt(doc, patterns, passage) {
  const { text } = doc;
  const spans = findMatchSpans(doc, patterns, passage ? MAX_HIGHLIGHTS : MAX_EXCERPT_HIGHLIGHTS);
  const createDocumentExcerpt = () => excerptRange(text, spans, [0, text.length]);
  if (!passage) return createDocumentExcerpt();
  const [start, end] = createUnitLocator(text)(passage);
  const innerSpans = spans.filter((span) => span[0] < end && span[1] > start);
  const isMatchElsewhere = spans.length > 0 && !innerSpans.length;
  return [
    start < end
      ? excerptRange(text, innerSpans, [start, end])
      : "(The text is cut before this passage.)",
    isMatchElsewhere && createElement("span", { class: "note context" }, createDocumentExcerpt()),
  ];
}

/** Returns the excerpt of `doc` for the state of `explorer`, or its name if it has no text. */
export function createSelectionExcerpt({ query, selection, state }, doc) {
  const unit = (selection.unitPredicate || state.only === "review") && selection.getFocusUnit(doc);
  return doc.text ? createExcerpt(doc, query.patterns, unit?.isPassage && unit) : doc.name;
}
