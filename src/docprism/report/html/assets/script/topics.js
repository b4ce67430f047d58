// The lookup of an item's topic memberships.
import { createButton, createElement, readEmbeddedJson, setChildren } from "./dom.js";

/** Makes the input in `container` display the memberships of the best matching item. */
export function initTopicLookup(container) {
  const { lookup, labels } = readEmbeddedJson(container);
  const input = container.querySelector("input");

  /** Returns an item's paragraphs. A negative number in `axes` means that axis's negative pole. */
  function createMembershipList([name, [axes, permille]]) {
    const paragraphs = axes.map((axis, index) => {
      if (!permille[index]) return null;
      const [positive, negative] = labels[Math.abs(axis) - 1] ?? [];
      const label = axis > 0 ? positive : negative || `away from ${positive}`;
      const percentage = createElement("b", {}, `${(permille[index] / 10).toFixed(1)}%`);
      return createElement("p", {}, percentage, ` axis ${Math.abs(axis)}: ${label}`);
    });
    const note = !permille[0] && " has no projection on these axes.";
    return [createElement("p", {}, createElement("strong", {}, name), note), paragraphs];
  }

  function createSuggestion([name]) {
    const onclick = () => {
      input.value = name;
      renderMatches();
      input.focus();
    };
    return createButton({ class: "chip", onclick }, name);
  }

  function renderMatches() {
    const query = input.value.trim().toLowerCase();
    const matches = lookup
      .filter(([name]) => query && name.toLowerCase().includes(query))
      .sort(([a], [b]) => a.length - b.length);
    setChildren(
      container.querySelector(".memberships"),
      matches.length
        ? createMembershipList(matches[0])
        : query && createElement("p", {}, "No such item."),
      matches.slice(1, 7).map(createSuggestion),
    );
  }

  input.addEventListener("input", renderMatches);
}
