// The edits that are not yet in the results. They are kept in the browser while the page is rewritten.
import { hashText } from "./dom.js";
import { applyEdit, createHierarchy, formatEdit, validateEdit } from "./edits.js";
import { updateSizes } from "./sizes.js";
import { readStorage, writeStorage } from "./storage.js";

const OTHER_CLUSTERS_REASON = "It was made for the clusters of an earlier fit.";
export const REVERTED_REASON = "You downloaded it, and it was then undone or never applied.";

/** Returns `edits` without those whose lines are among the `appliedLines` after `previousLines`. */
function removeAppliedEdits(edits, previousLines, appliedLines) {
  const start = appliedLines.findIndex((line, index) => line !== previousLines[index]);
  const newLines = start < 0 ? [] : appliedLines.slice(start);
  const unmatchedLines = [...newLines];
  return edits.filter((edit) => {
    const line = formatEdit(edit);
    const index = unmatchedLines.indexOf(line);
    if (index >= 0) unmatchedLines.splice(index, 1);
    return index < 0 && !(edit.downloadTime && newLines.includes(line));
  });
}

/** The stored edits of a collection: the `pending` ones make `hierarchy`, and the rest are `skipped`. */
export class EditStore {
  #key;
  #edits;
  // Applying and undoing an edit restores the page's content, so only its time reveals that.
  #pageTime = Date.parse(document.lastModified);
  isPersistent = true;

  constructor(metadata, documents) {
    Object.assign(this, { metadata, documents });
    this.#key = `edits ${location.pathname} ${metadata.collection}`;
    const { edits, appliedLines } = this.#read();
    if (edits.length) this.#write(removeAppliedEdits(edits, appliedLines, metadata.edits));
    else this.#replay([]);
  }

  /** Adopts the edits that another tab has stored. */
  reload() {
    this.#replay(this.#read().edits);
  }

  /** Appends `edit` to the pending edits. */
  addEdit(edit) {
    this.#write([...this.#edits, { ...edit, fingerprint: this.metadata.fingerprint }]);
  }

  /** Removes the last pending edit. */
  undoEdit() {
    this.#write(this.#edits.filter((edit) => edit !== this.pending.at(-1)));
  }

  /** Removes the skipped edits. */
  discardSkipped() {
    this.#write(this.pending);
  }

  /** Makes the edits that were downloaded, and are not in the results, pending again. */
  restoreReverted() {
    this.#write(this.#edits.map(({ downloadTime: _, ...edit }) => edit));
  }

  /** Records that the pending edits were downloaded from this version of the page. */
  markDownloaded() {
    for (const edit of this.pending) edit.downloadTime = this.#pageTime;
    this.#write(this.#edits);
  }

  /** Returns the file of the pending edits. Its `name` is unique to its `content`. */
  buildFile() {
    const { collection, fingerprint, edits } = this.metadata;
    const lines = [`clusters ${fingerprint}`, `after ${edits.length}`, ...this.hierarchy.lines];
    const content = `${lines.join("\n")}\n`;
    return { name: `${collection}-edits-${hashText(content)}.txt`, content };
  }

  #read() {
    return readStorage(this.#key, { edits: [], appliedLines: [] });
  }

  #write(edits) {
    this.isPersistent = writeStorage(this.#key, { edits, appliedLines: this.metadata.edits });
    this.#replay(edits);
  }

  #replay(edits) {
    this.#edits = edits;
    this.hierarchy = createHierarchy(this.metadata, this.documents);
    Object.assign(this, { pending: [], skipped: [] });
    for (const edit of edits) {
      const reason =
        (edit.fingerprint !== this.metadata.fingerprint && OTHER_CLUSTERS_REASON) ||
        validateEdit(this.hierarchy, edit) ||
        (edit.downloadTime < this.#pageTime && REVERTED_REASON);
      if (reason) this.skipped.push({ edit, reason });
      else {
        applyEdit(this.hierarchy, edit);
        this.pending.push(edit);
      }
    }
    if (this.pending.length) updateSizes(this.hierarchy);
  }
}
