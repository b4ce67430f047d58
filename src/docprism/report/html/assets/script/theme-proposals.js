// The adoption of the themes that a run with a stored model proposes.
import { createButton, createElement, setChildren } from "./dom.js";
import { createAdoptForm } from "./edit-forms.js";
import { focusByKey } from "./focus.js";

/** Returns the function that renders each theme's form, or its pending adoption, in `explorer`. */
export function createThemeProposalsView(explorer) {
  const { root, article } = explorer;

  function createPendingNote(key, name) {
    const onclick = () => root.querySelector(".save").focus();
    const link = createButton({ class: "link", "data-key": key, onclick }, "Go to the edits");
    const text = `It becomes the cluster “${name}” once the edits are applied. `;
    return createElement("p", {}, text, link);
  }

  return () =>
    article.querySelectorAll(".adoption").forEach((container, index) => {
      const theme = index + 1;
      const key = `pending theme ${theme}`;
      const name = explorer.hierarchy.adoptions.get(theme)?.name;
      const hadFocus = container.contains(document.activeElement);
      setChildren(
        container,
        name ? createPendingNote(key, name) : createAdoptForm(explorer, theme),
      );
      if (hadFocus) focusByKey(container, key);
    });
}
