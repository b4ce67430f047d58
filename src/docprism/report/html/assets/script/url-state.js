// The view state is stored in the URL fragment, so that a view can be reloaded and shared.
import { getFocusKey } from "./focus.js";

/** Returns the state in the URL fragment, as an object of strings. */
export const readUrlState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function writeHistory(method, entry, hash) {
  try {
    history[method](entry, "", hash);
  } catch {
    // The History API throws in a sandboxed frame, such as a file preview.
  }
}

/** Records the focused control in the current history entry, for a later return to it. */
export const saveHistoryFocus = () => writeHistory("replaceState", { focusKey: getFocusKey() });

/** Adds a history entry with the fragment `hash`, or with the current one. */
export function pushHistoryEntry(hash) {
  saveHistoryFocus();
  writeHistory("pushState", {}, hash);
}

/** Writes the non-empty values of `state` to the fragment. `replace` adds no history entry. */
export function writeUrlState(state, { replace = false } = {}) {
  const hash = `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
  if (hash === location.hash) return;
  if (replace) writeHistory("replaceState", {}, hash);
  else pushHistoryEntry(hash);
}
