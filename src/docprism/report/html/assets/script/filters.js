// The search input and the filter controls.
import { POOLED_LABEL } from "./documents.js";
import { createElement, createOption, formatNumber, setChildren } from "./dom.js";
import { FLAG_FILTERS, getFacetKeys, getFacetRange } from "./selection.js";

const MAX_CATEGORY_OPTIONS = 500;
const COLLATOR = new Intl.Collator();

const appendCount = (label, count = 0) => `${label} (${formatNumber(count)})`;

/** Returns the function that renders the search input and the filters of `explorer`. */
export function createFiltersView(explorer) {
  const { root, article, metadata, documents } = explorer;
  const input = root.querySelector("[name=q]");
  input.addEventListener("input", () => {
    // Only the first keystroke of a query adds a history entry.
    explorer.updateState({ q: input.value, document: "" }, { replace: Boolean(explorer.state.q) });
  });
  const flags = Object.entries(FLAG_FILTERS).filter(([, flag]) => documents.some(flag.predicate));

  /** Returns a select for the state's `key`. Each of `choices` is [value, label]. */
  function createSelect(title, key, defaultLabel, choices) {
    const onchange = (event) => explorer.updateState({ [key]: event.target.value, document: "" });
    const options = choices.map(([value, label]) =>
      createOption(value, label, explorer.state[key]),
    );
    const attributes = { name: key, onchange };
    const select = createElement("select", attributes, createOption("", defaultLabel), options);
    return createElement("label", {}, title, select);
  }

  function createDateFilter(facet, counts) {
    const [fromKey, toKey] = getFacetKeys(facet);
    const [firstIndex, lastIndex] = getFacetRange(facet, explorer.state) ?? [0, Infinity];
    const maxCount = Math.max(1, ...facet.values.map((_, index) => counts.get(index) ?? 0));
    const bars = facet.values.map((value, index) =>
      createElement("span", {
        class: (index < firstIndex || index > lastIndex) && "outside",
        style: `--filled: ${(100 * (counts.get(index) ?? 0)) / maxCount}%`,
        title: appendCount(value, counts.get(index)),
        onclick: () => explorer.updateState({ [fromKey]: value, [toKey]: value, document: "" }),
      }),
    );
    const choices = facet.values.map((value) => [value, value]);
    return createElement(
      "div",
      { class: "period" },
      createSelect(`${facet.column}, from`, fromKey, "The start", choices),
      createElement("div", { class: "histogram", "aria-hidden": "true" }, bars),
      createSelect("to", toKey, "The end", choices),
    );
  }

  /** Returns a select of the common values, then of the rarer ones alphabetically, with `counts`. */
  function createCategoryFilter(facet, counts) {
    const [key] = getFacetKeys(facet);
    const entries = facet.values.map((value, index) => ({ value, count: counts.get(index) ?? 0 }));
    const isSelected = ({ value }) => value === explorer.state[key];
    const rareEntries = entries
      .splice(facet.commonCount)
      .filter((entry) => entry.count || isSelected(entry))
      .sort((a, b) => isSelected(b) - isSelected(a) || b.count - a.count)
      .slice(0, MAX_CATEGORY_OPTIONS)
      .sort((a, b) => COLLATOR.compare(a.value, b.value));
    const choices = [...entries, ...rareEntries]
      .filter((entry) => entry.value !== POOLED_LABEL || entry.count || isSelected(entry))
      .map(({ value, count }) => [value, appendCount(value, count)]);
    return createSelect(facet.column, key, "All", choices);
  }

  return () => {
    const { state, selection } = explorer;
    if (input.value !== (state.q ?? "")) input.value = state.q ?? "";
    const choices = flags.map(([key, { label }]) => [
      key,
      appendCount(label, selection.flagCounts.get(key)),
    ]);
    // The Trends section repeats the controls.
    article.querySelectorAll(".filters").forEach((container, containerIndex) => {
      setChildren(
        container,
        metadata.facets.map((facet, index) => {
          const createFilter = facet.kind === "date" ? createDateFilter : createCategoryFilter;
          return createFilter(facet, selection.facetCounts[index]);
        }),
        flags.length > 0 && createSelect("Show", "only", "All documents", choices),
      );
      for (const select of container.querySelectorAll("select"))
        select.dataset.key = `${select.name} ${containerIndex}`;
    });
  };
}
