// The paginated list of the matching documents.
import {
  createBadge,
  createButton,
  createClusterLabel,
  createElement,
  createNote,
  setChildren,
} from "./dom.js";
import { describeMove } from "./edits.js";
import { createSelectionExcerpt } from "./excerpts.js";
import { focusByKey, initRovingFocus } from "./focus.js";
import { listMemberships } from "./mentions.js";
import { getDefaultOrder } from "./selection.js";

const PAGE_SIZE = 30;
const MAX_REVEALED_COUNT = 1000; // closing a document lengthens the list to reach it, up to this

const getDocumentKey = (doc) => `document ${doc.id}`;

/** Returns a list item that opens `doc`. Its button's `data-key` is `key`. */
export function createDocumentItem(explorer, doc, key) {
  const { clusters, state, selection } = explorer;
  const unit = selection.getFocusUnit(doc) ?? doc;
  const cluster = clusters.get(unit.cluster);
  const secondChoice =
    (state.order === "doubtful" || state.only) && clusters.get(unit.secondChoice);
  const otherBadges = listMemberships(doc)
    .filter((membership) => membership.cluster !== unit.cluster)
    .map((membership) => [" ", createBadge(clusters.get(membership.cluster))]);
  const details = [
    doc.isOutlier && createElement("span", { class: "flag" }, "outlier"),
    cluster ? createClusterLabel(cluster) : "no cluster",
    cluster && (unit.isMoved ? describeMove(unit) : `probability ${unit.probability.toFixed(2)}`),
    otherBadges.length > 0 && ["also", otherBadges],
    doc.text && `id\u00a0${doc.id}`,
  ];
  const onclick = () => explorer.updateState({ document: doc.id });
  const row = createButton(
    { class: "row", "data-key": key, onclick },
    createElement("span", { dir: "auto" }, createSelectionExcerpt(explorer, doc)),
    createNote(details.filter(Boolean).map((detail, index) => [index > 0 && " · ", detail])),
    secondChoice && createNote("Second choice: ", createClusterLabel(secondChoice)),
  );
  return createElement("li", {}, row);
}

/** Returns the function that renders the document list of `explorer`. */
export function createDocumentListView(explorer) {
  const { root } = explorer;
  const [pane, list, moreButton, orderSelect] = [
    ".listing",
    ".document-list",
    ".more",
    "[name=order]",
  ].map((selector) => root.querySelector(selector));
  const updateTabStop = initRovingFocus(list, ".row");
  let visibleCount = PAGE_SIZE;
  let scrollTop = 0; // the pane loses its own while it is hidden
  let lastReadIndex = 0;
  let previousFilters;

  function renderItems() {
    const { matches } = explorer.selection;
    const items = matches
      .slice(0, visibleCount)
      .map((doc) => createDocumentItem(explorer, doc, getDocumentKey(doc)));
    const placeholder = createElement(
      "li",
      { class: "empty" },
      "No document passes all the filters.",
    );
    setChildren(list, items.length ? items : placeholder);
    moreButton.hidden = matches.length <= visibleCount;
    updateTabStop();
  }

  function renderList() {
    const { state, selection, activeDocument } = explorer;
    const filters = JSON.stringify({ ...state, document: undefined });
    const isReturning = pane.hidden && !activeDocument && filters === previousFilters;
    if (!pane.hidden) scrollTop = pane.scrollTop;
    if (filters !== previousFilters) [visibleCount, scrollTop, lastReadIndex] = [PAGE_SIZE, 0, 0];
    previousFilters = filters;
    const activeIndex = selection.matches.indexOf(activeDocument);
    if (activeIndex >= 0 && activeIndex < MAX_REVEALED_COUNT) lastReadIndex = activeIndex;
    if (isReturning) visibleCount = Math.max(visibleCount, lastReadIndex + 1);
    orderSelect.options[0].textContent = getDefaultOrder(state).label;
    orderSelect.value = state.order ?? "";
    pane.hidden = Boolean(activeDocument);
    renderItems();
    pane.scrollTop = scrollTop;
    if (isReturning && selection.matches.length) {
      const doc = selection.matches[lastReadIndex] ?? selection.matches.at(-1);
      focusByKey(list, getDocumentKey(doc))?.scrollIntoView({ block: "nearest" });
    }
  }

  orderSelect.addEventListener("change", () => explorer.updateState({ order: orderSelect.value }));
  moreButton.addEventListener("click", () => {
    const nextDocument = explorer.selection.matches[visibleCount];
    visibleCount += 3 * PAGE_SIZE;
    renderItems();
    focusByKey(list, getDocumentKey(nextDocument));
  });
  return renderList;
}
