// The entry point: initializes the page, and displays the collection that the URL specifies.
import { renderChartsLazily, renderPrintCharts } from "./charts.js";
import { createButton, setChildren } from "./dom.js";
import { loadExplorer } from "./explorer.js";
import { focusByKey, focusLandmark } from "./focus.js";
import { initThemeToggle } from "./theme.js";
import { initTopicLookup } from "./topics.js";
import { pushHistoryEntry, readUrlState, saveHistoryFocus } from "./url-state.js";

const articles = [...document.querySelectorAll(".chapter")]; // one per collection
const explorerByRoot = new Map();

/** Renders `state` in the explorer of `article`, which is loaded on first use. */
async function renderExplorer(article, state) {
  const root = article.querySelector(".explorer");
  if (!root) return;
  if (!explorerByRoot.has(root)) explorerByRoot.set(root, loadExplorer(root));
  (await explorerByRoot.get(root)).setState({ ...state, collection: article.dataset.collection });
}

/** Scrolls to `section`, and moves the focus to its heading. */
function revealSection(section) {
  if (section.previousElementSibling) section.scrollIntoView();
  else scrollTo(0, 0);
  focusLandmark(section.querySelector("h1, h2"));
}

function createSectionButton(section) {
  const { title } = section.dataset;
  const onclick = () => {
    pushHistoryEntry();
    revealSection(section);
  };
  return createButton({ class: "quiet", "data-key": `section ${title}`, onclick }, title);
}

/** Displays the collection and the state that the URL fragment specifies. */
function applyUrlState() {
  const state = readUrlState();
  const currentArticle =
    articles.find((article) => article.dataset.collection === state.collection) ?? articles[0];
  const links = document.querySelectorAll(".collections a");
  articles.forEach((article, index) => {
    article.classList.toggle("current", article === currentArticle);
    links[index]?.setAttribute("aria-current", article === currentArticle);
  });
  const sections = [...currentArticle.querySelectorAll("section[data-title]")];
  setChildren(document.querySelector(".sections"), sections.map(createSectionButton));
  return renderExplorer(currentArticle, state);
}

/** Handles a followed link, which has no history `state`, or a step back or forward. */
async function handleNavigation({ state }) {
  await applyUrlState();
  if (!state) revealSection(document.querySelector(".current section"));
  // The browser restores the scroll position. A closed document has left the focus on its row.
  else if (state.focusKey && !document.activeElement.closest(".document-list"))
    focusByKey(document, state.focusKey);
}

initThemeToggle(document.querySelector(".theme"));
renderChartsLazily();
for (const container of document.querySelectorAll(".lookup")) initTopicLookup(container);
addEventListener("popstate", handleNavigation);
document.querySelectorAll("a[href^='#']").forEach((link, index) => {
  link.dataset.key = `link ${index}`;
  link.addEventListener("click", saveHistoryFocus);
});
await applyUrlState();
// Load the hidden collections too, since printing includes them.
for (const article of articles) {
  if (!explorerByRoot.has(article.querySelector(".explorer"))) await renderExplorer(article, {});
}
renderPrintCharts();
