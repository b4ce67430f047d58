// The detail view of the active document, which replaces the document list.
import { createDocumentItem } from "./document-list.js";
import {
  createButton,
  createClusterLabel,
  createElement,
  createNote,
  formatPercent,
  setChildren,
} from "./dom.js";
import { createMoveForms } from "./edit-forms.js";
import { describeMove } from "./edits.js";
import { focusByKey, getFocusKey, initRovingFocus } from "./focus.js";
import { listMemberships } from "./mentions.js";
import { createMarkedText } from "./passage-text.js";
import { getFacetKeys } from "./selection.js";

/** Returns the value of `doc` in the facet at `index`; a category is a button that filters by it. */
function createFacetValue(explorer, doc, index) {
  const facet = explorer.metadata.facets[index];
  const value = facet.values[doc.facetIndices[index]];
  if (!value || facet.kind === "date") return value;
  const onclick = () => explorer.updateState({ [getFacetKeys(facet)[0]]: value, document: "" });
  return createButton(
    { class: "link", title: "List the documents with this value", onclick },
    value,
  );
}

/** Returns the heading and the list of the documents that are most similar to `doc`, if any. */
function createSimilarList(explorer, doc) {
  const items = doc.similarIndices.map((index) =>
    createDocumentItem(
      explorer,
      explorer.documents[index],
      `similar ${explorer.documents[index].id}`,
    ),
  );
  return (
    items.length > 0 && [
      createElement("h3", { class: "similar-heading" }, "Similar documents"),
      createElement("ul", { class: "similar-list" }, items),
    ]
  );
}

/** Returns a list of the clusters that `doc` mentions, with their weights. */
function createMembershipList({ clusters }, doc) {
  const items = listMemberships(doc).map(({ cluster, weight }) => {
    const isLocated = doc.units.some((unit) => unit.isPassage && unit.cluster === cluster);
    const note = createNote(formatPercent(weight, 1), !isLocated && ", by you, with no passage");
    return createElement("li", {}, createClusterLabel(clusters.get(cluster)), " ", note);
  });
  return items.length ? createElement("ul", { class: "mentions" }, items) : "None";
}

/** Returns the names and values of the properties of the single cluster of `doc`. */
function listAssignmentProperties({ clusters, groups }, doc) {
  const cluster = clusters.get(doc.cluster);
  const secondChoice = clusters.get(doc.secondChoice);
  const subcluster = cluster?.subclusters.find((other) => other.subcluster === doc.subcluster);
  return [
    ["Group", groups.get(cluster?.group)?.name],
    [
      "Cluster",
      cluster ? [createClusterLabel(cluster), doc.isMoved && ` (${describeMove(doc)})`] : "None",
    ],
    ["Subcluster", subcluster && `${subcluster.subcluster}: ${subcluster.name}`],
    ["Probability", cluster && !doc.isMoved && doc.probability.toFixed(2)],
    ["Second choice", secondChoice && createClusterLabel(secondChoice)],
  ];
}

/** Returns a description list of the clusters and the facet values of `doc`. */
function createPropertyList(explorer, doc) {
  const { metadata } = explorer;
  const properties = [
    ...(metadata.has_passages
      ? [["Mentions", createMembershipList(explorer, doc)]]
      : listAssignmentProperties(explorer, doc)),
    ["Outlier", doc.isOutlier && "It fits no cluster well."],
    ...metadata.facets.map(({ column }, index) => [column, createFacetValue(explorer, doc, index)]),
  ];
  const items = properties
    .filter(([, value]) => value)
    .map(([name, value]) => [createElement("dt", {}, name), createElement("dd", {}, value)]);
  return createElement("dl", {}, items);
}

/** Returns the function that renders the active document of `explorer`. */
export function createReaderView(explorer) {
  const { root } = explorer;
  const reader = root.querySelector(".reader");
  const closeDocument = () => explorer.updateState({ document: "" });
  const updateTabStop = initRovingFocus(reader, ".passage");
  let renderedDocument;
  let openStart; // of the passage whose forms are displayed
  // A moved document may leave the matches; the next document then has its last known index.
  let lastIndex = -1;

  function createNavigationButton(label, doc) {
    const onclick = () => doc && explorer.updateState({ document: doc.id }, { replace: true });
    // A `disabled` button would drop the focus at the end of the list.
    return createButton({ "data-key": label, "aria-disabled": `${!doc}`, onclick }, label);
  }

  function togglePassage(start) {
    openStart = start === openStart ? undefined : start;
    renderDocument(renderedDocument);
    focusByKey(reader, `passage ${start}`);
    reader.querySelector(".passage-panel")?.scrollIntoView({ block: "nearest" });
  }

  function renderDocument(doc) {
    const { matches } = explorer.selection;
    const index = matches.indexOf(doc);
    if (index >= 0 || doc !== renderedDocument) lastIndex = index;
    const buttons = [
      createButton({ "data-key": "back", onclick: closeDocument }, "← List"),
      createNavigationButton("Previous", matches[lastIndex - 1]),
      createNavigationButton("Next", matches[index < 0 ? lastIndex : index + 1]),
    ];
    const forms = createMoveForms(explorer, doc);
    const text = [
      createMarkedText(explorer, doc, openStart, togglePassage),
      doc.isTruncated && createNote("The text is cut here, to keep the page small."),
    ];
    const hint = createElement("p", { class: "note" }, "Choose a passage to move or confirm it.");
    const body = createElement(
      "div",
      { class: "reader-body" },
      createElement("h3", {}, `Document ${doc.name}`),
      createPropertyList(explorer, doc),
      explorer.metadata.has_passages ? [text, doc.cluster > 0 && hint, forms] : [forms, text],
    );
    setChildren(
      reader,
      createElement("div", { class: "pane-head" }, buttons),
      body,
      createSimilarList(explorer, doc),
    );
    updateTabStop();
  }

  addEventListener("keydown", ({ key }) => {
    if (key === "Escape" && reader.checkVisibility()) closeDocument();
  });

  return () => {
    const { activeDocument } = explorer;
    const isStepping = ["Previous", "Next"].includes(getFocusKey());
    reader.hidden = !activeDocument;
    if (activeDocument && activeDocument !== renderedDocument) {
      const isReviewing = explorer.state.only === "review" && activeDocument.reviewRank > 0;
      openStart = isReviewing ? explorer.selection.getFocusUnit(activeDocument)?.start : undefined;
    }
    if (activeDocument) renderDocument(activeDocument);
    if (activeDocument && activeDocument !== renderedDocument) {
      reader.scrollTop = 0;
      if (!isStepping) focusByKey(reader, "back");
      reader.firstChild.scrollIntoView({ block: "nearest" });
      reader.querySelector(".passage-panel")?.scrollIntoView({ block: "nearest" });
    }
    renderedDocument = activeDocument;
  };
}
