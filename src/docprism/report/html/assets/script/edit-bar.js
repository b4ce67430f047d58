// The bar of the pending edits, and the notice of stored edits that no longer apply.
import { createElement, formatCount, setChildren } from "./dom.js";
import { cancelDoubleClick } from "./edit-forms.js";
import { REVERTED_REASON } from "./edit-store.js";
import { formatEdit } from "./edits.js";
import { downloadFile } from "./export.js";

/** Returns the function that renders the edit bar and the skipped edits of `explorer`. */
export function createEditBarView(explorer) {
  const { root, editStore: store } = explorer;
  const bar = root.querySelector(".edits");
  const notice = root.querySelector(".skipped-edits");
  const learnButtons = root.querySelectorAll(".learn");
  const bindButton = (selector, changeStore) =>
    root.querySelector(selector).addEventListener("click", () => {
      changeStore();
      explorer.setState(explorer.state);
    });
  for (const button of learnButtons) {
    button.title = "Make the moved texts examples, so that texts like them follow";
    button.addEventListener("click", () => {
      cancelDoubleClick();
      explorer.addEdit({ kind: "learn" });
    });
  }
  bindButton(".undo", () => store.undoEdit());
  bindButton(".discard", () => store.discardSkipped());
  bindButton(".restore", () => store.restoreReverted());
  bindButton(".save", () => {
    const { name, content } = store.buildFile();
    downloadFile(name, content, "text/plain");
    store.markDownloaded();
  });
  return () => {
    const { pending, skipped, isPersistent } = store;
    bar.hidden = !pending.length;
    const status = isPersistent ? "only in this browser" : "lost if you close this page";
    bar.querySelector("summary").textContent = `${formatCount(pending.length, "edit")}, ${status}`;
    bar.querySelector(".filename").textContent = store.buildFile().name;
    const pendingItems = pending.map((edit) => createElement("li", {}, formatEdit(edit)));
    setChildren(bar.querySelector("ol"), pendingItems);
    bar.querySelector(".learn-note").hidden = !pending.some(({ kind }) => kind === "learn");
    const { newMoveCount } = store.hierarchy;
    for (const button of learnButtons) {
      button.textContent = `Learn from ${formatCount(newMoveCount, "move")}`;
      // The status line offers it for applied moves, while there is no bar.
      button.hidden = !newMoveCount || bar.contains(button) === bar.hidden;
    }

    notice.hidden = !skipped.length;
    const skippedItems = skipped.map(({ edit, reason }) =>
      createElement("li", {}, createElement("code", {}, formatEdit(edit)), ` ${reason}`),
    );
    setChildren(notice.querySelector("ul"), skippedItems);
    notice.querySelector(".restore").hidden = !skipped.some((x) => x.reason === REVERTED_REASON);
  };
}
