// Keyboard focus. Views replace their nodes, so a control is identified by its `data-key`.

const isVisible = (node) => node.checkVisibility();

/** Returns the `data-key` of the focused element, if it has one. */
export const getFocusKey = () => document.activeElement?.dataset?.key;

/** Focuses the visible element in `root` whose `data-key` is `key`, and returns it if it exists. */
export function focusByKey(root, key) {
  const node = [...root.querySelectorAll(`[data-key="${CSS.escape(key)}"]`)].find(isVisible);
  node?.focus({ preventScroll: true });
  return node;
}

/** Focuses `node`, which need not be a control, without scrolling. */
export function focusLandmark(node) {
  node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

/** Calls `render`, which replaces nodes in `root`. A lost focus is restored, or goes to `fallback`. */
export function preserveFocus(root, fallback, render) {
  const key = getFocusKey();
  const hadFocus = root.contains(document.activeElement);
  render();
  const isLost = document.activeElement === document.body || !isVisible(document.activeElement);
  if (hadFocus && isLost && !(key && focusByKey(root, key))) focusLandmark(fallback);
}

/**
 * Makes the `itemSelector` elements in `container` a single tab stop, with arrow keys between them.
 * Returns the function to call after they are rendered, which returns that tab stop.
 */
export function initRovingFocus(container, itemSelector) {
  const listItems = () => [...container.querySelectorAll(itemSelector)];
  let currentKey;

  function updateTabStop() {
    const items = listItems();
    const current = items.find((item) => item.dataset.key === currentKey) ?? items[0];
    for (const item of items) item.tabIndex = item === current ? 0 : -1;
    return current;
  }

  container.addEventListener("focusin", ({ target }) => {
    if (!target.matches(itemSelector)) return;
    currentKey = target.dataset.key;
    updateTabStop();
  });
  container.addEventListener("keydown", (event) => {
    const items = listItems();
    const index = items.indexOf(event.target);
    const indexByKey = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: items.length - 1 };
    if (index < 0 || !(event.key in indexByKey)) return;
    event.preventDefault();
    items[indexByKey[event.key]]?.focus();
  });
  return updateTabStop;
}
