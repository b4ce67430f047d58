// The controller of one collection. It owns the state, which the views render and ask it to update.
import { createClusterCardView } from "./cluster-card.js";
import { createClusterTableView } from "./cluster-table.js";
import { createDocumentListView } from "./document-list.js";
import { decodeDocuments } from "./documents.js";
import { readEmbeddedJson } from "./dom.js";
import { createDriversView } from "./drivers.js";
import { createEditBarView } from "./edit-bar.js";
import { EditStore } from "./edit-store.js";
import { createExportView } from "./export.js";
import { createFiltersView } from "./filters.js";
import { preserveFocus } from "./focus.js";
import { createMapView } from "./map.js";
import { createReaderView } from "./reader.js";
import { getFoldedText, parseQuery, searchDocuments } from "./search.js";
import { computeSelection, resolveSelectedNode } from "./selection.js";
import { createStatusView } from "./status.js";
import { createThemeProposalsView } from "./theme-proposals.js";
import { createTrendsView } from "./trends.js";
import { writeUrlState } from "./url-state.js";

const TIME_SLICE_MS = 20;

class Explorer {
  #renderers;
  #queryText;
  #searchResult;

  constructor(root, metadata, documents) {
    Object.assign(this, { root, metadata, documents, state: {}, article: root.closest("article") });
    this.hasText = documents.some((doc) => doc.text);
    this.editStore = new EditStore(metadata, documents);
    this.#renderers = [
      createFiltersView(this),
      createStatusView(this),
      createClusterTableView(this),
      createClusterCardView(this),
      createDocumentListView(this),
      createReaderView(this),
      createExportView(this),
      createEditBarView(this),
      createMapView(this),
      createTrendsView(this),
      createDriversView(this),
      createThemeProposalsView(this),
    ];
    // Synchronize with other tabs of this page, so that no tab overwrites another's edits.
    addEventListener("storage", () => {
      this.editStore.reload();
      this.setState(this.state);
    });
  }

  /** Replaces the state with `requestedState`, and renders all views. */
  setState(requestedState) {
    const { hierarchy } = this.editStore;
    const { state, notice } = resolveSelectedNode(requestedState, hierarchy);
    const { clusters, groups } = hierarchy;
    Object.assign(this, { hierarchy, clusters, groups, state, notice });
    const queryText = state.q ?? "";
    if (queryText !== this.#queryText) {
      this.query = parseQuery(queryText, this.hasText);
      this.#searchResult = searchDocuments(this.documents, this.query);
      this.#queryText = queryText;
    }
    this.selection = computeSelection(this, this.#searchResult);
    this.activeDocument = state.document
      ? this.documents.find((doc) => doc.id === state.document)
      : undefined;
    preserveFocus(this.article, this.root.querySelector(".found"), () => {
      for (const render of this.#renderers) render();
    });
  }

  /** Merges `changes` into the state and the URL. An empty value removes its key. */
  updateState(changes, historyOptions) {
    const state = Object.fromEntries(
      Object.entries({ ...this.state, ...changes }).filter(([, value]) => value),
    );
    writeUrlState(state, historyOptions);
    this.setState(state);
  }

  /** Appends `edit` to the pending edits, and merges `stateChanges` into the state. */
  addEdit(edit, stateChanges = {}) {
    this.editStore.addEdit(edit);
    this.updateState(stateChanges, { replace: true });
  }
}

/** Caches the folded texts of `documents` for the first search, in non-blocking time slices. */
function precomputeFoldedTexts(documents, startIndex = 0) {
  const deadline = performance.now() + TIME_SLICE_MS;
  let index = startIndex;
  while (index < documents.length && performance.now() < deadline)
    getFoldedText(documents[index++]);
  if (index < documents.length) setTimeout(() => precomputeFoldedTexts(documents, index));
}

/** Returns the Explorer of the data that is embedded in the element `root`. */
export async function loadExplorer(root) {
  const metadata = readEmbeddedJson(root);
  const payload = root.querySelector("script[type='application/gzip']").textContent;
  const documents = await decodeDocuments(payload, metadata.facets, metadata.review);
  root.removeAttribute("aria-busy");
  setTimeout(() => precomputeFoldedTexts(documents), TIME_SLICE_MS);
  return new Explorer(root, metadata, documents);
}
