// The card of the selected cluster or group: its statistics, its subclusters and its edit forms.
import { createStatusBadges, formatInterval } from "./cluster-columns.js";
import {
  createButton,
  createClusterLabel,
  createElement,
  formatClusterTitle,
  formatCount,
  formatNumber,
  formatPercent,
  setChildren,
} from "./dom.js";
import { createDriverSections } from "./drivers.js";
import {
  createClusterNameForm,
  createGroupNameForm,
  createMergeForm,
  createRegroupForm,
  createSubclusterNameForm,
} from "./edit-forms.js";
import { focusByKey } from "./focus.js";
import { countMentions } from "./mentions.js";
import { NO_NODE_SELECTED } from "./selection.js";

const MAX_INITIAL_SUBCLUSTERS = 5; // more would push the document list out of the viewport

/** Returns the cluster that the documents of `cluster` most often mention too, or rank second. */
function findClosestCluster({ documents, clusters }, { cluster }) {
  const members = documents.filter((doc) => doc.units.some((unit) => unit.cluster === cluster));
  const counts = countMentions(members, (unit) =>
    unit.cluster === cluster ? !unit.isPassage && unit.secondChoice : unit.cluster,
  );
  return clusters.get([...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a))[0]);
}

/** Returns a paragraph on the cross-validation of `cluster`, if it has examples. */
function createValidationNote(cluster) {
  if (!cluster.example_count) return null;
  const scores = ["precision", "recall"]
    .filter((field) => cluster[field] !== null)
    .map((field) => `${field} ${cluster[field].toFixed(2)} (${formatInterval(cluster, field)})`);
  const examples = formatCount(cluster.example_count, "example");
  const text = `Cross-validated with its ${examples}: ${scores.join(" and ")}, with 95% intervals.`;
  return createElement("p", { class: "validation" }, text);
}

/** Returns a paragraph with a link to each cluster that overlaps `cluster`, if there is any. */
function createOverlapNote(explorer, { cluster, overlaps }) {
  const links = [...explorer.clusters.values()]
    .filter((other) => overlaps.includes(other.cluster) || other.overlaps.includes(cluster))
    .map((other, index) => {
      const onclick = () =>
        explorer.updateState({ ...NO_NODE_SELECTED, cluster: `${other.cluster}` });
      const link = createButton({ class: "link", onclick }, formatClusterTitle(other));
      return [index > 0 ? ", " : " with ", link];
    });
  const label = createElement("span", { class: "flag" }, "Overlaps");
  const advice = ". Merge them, or correct documents to tell them apart.";
  return links.length > 0 && createElement("p", { class: "overlaps" }, label, links, advice);
}

/** Returns the function that renders the cluster card of `explorer`. */
export function createClusterCardView(explorer) {
  const card = explorer.root.querySelector(".cluster-card");
  const openKeys = new Set(); // of the summaries of the expanded details elements
  let expandedCluster; // the number of the cluster whose subclusters are all listed

  function createSubclusterChip({ subcluster, name, size }) {
    const { state, selection } = explorer;
    const isSelected = state.subcluster === subcluster;
    const onclick = () => explorer.updateState({ subcluster: isSelected ? "" : subcluster });
    const count = selection.isFiltered ? (selection.subclusterCounts.get(subcluster) ?? 0) : size;
    return createButton(
      { class: "chip", "data-key": subcluster, "aria-pressed": `${isSelected}`, onclick },
      `${name} (${formatNumber(count)})`,
    );
  }

  function createSubclusterChips({ cluster, subclusters }) {
    const visibleSubclusters = subclusters.filter(
      ({ subcluster }, index) =>
        index < MAX_INITIAL_SUBCLUSTERS ||
        cluster === expandedCluster ||
        subcluster === explorer.state.subcluster,
    );
    const onclick = () => {
      expandedCluster = cluster;
      renderCard();
      focusByKey(card, subclusters[MAX_INITIAL_SUBCLUSTERS].subcluster);
    };
    const hiddenCount = subclusters.length - visibleSubclusters.length;
    return [
      visibleSubclusters.map(createSubclusterChip),
      hiddenCount > 0 && createButton({ class: "quiet", onclick }, `and ${hiddenCount} more`),
    ];
  }

  function formatSize({ size }) {
    const { root, hasPassages } = explorer.hierarchy;
    const [documents, share] = [formatCount(size, "document"), formatPercent(size, root.size)];
    return hasPassages
      ? `Mentioned in ${documents} (${share}).`
      : `${documents} in all (${share}).`;
  }

  function createEditor(title, ...forms) {
    const summary = createElement("summary", { "data-key": "editor" }, title);
    return createElement("details", { class: "editor" }, summary, forms);
  }

  function createGroupContent(group) {
    const members = [...explorer.clusters.values()].filter((other) => other.group === group.group);
    const summary = `A group of ${formatCount(members.length, "cluster")}. ${formatSize(group)}`;
    return [
      createElement("h3", {}, group.name),
      createElement("p", { class: "note" }, summary),
      createEditor("Rename", createGroupNameForm(explorer, group, members)),
    ];
  }

  function createClusterContent(cluster) {
    const closest = findClosestCluster(explorer, cluster);
    const relation = explorer.metadata.has_passages
      ? "They most often also mention"
      : "Their commonest second choice is";
    const subcluster = cluster.subclusters.find((x) => x.subcluster === explorer.state.subcluster);
    const sentences = [
      formatSize(cluster),
      cluster.origin === "category" &&
        !cluster.size &&
        "Nothing matches this category. Keywords or examples may help.",
      cluster.stability !== null && `Stability ${cluster.stability.toFixed(2)}.`,
      closest && `${relation} cluster ${formatClusterTitle(closest)}.`,
    ];
    return [
      createElement("h3", {}, createClusterLabel(cluster), createStatusBadges(cluster)),
      createElement("p", {}, cluster.terms.join(", ")),
      createElement("p", { class: "note" }, sentences.filter(Boolean).join(" ")),
      createValidationNote(cluster),
      createOverlapNote(explorer, cluster),
      createElement("div", { class: "chips" }, createSubclusterChips(cluster)),
      createDriverSections(explorer, cluster),
      createEditor(
        "Rename, merge or regroup",
        subcluster && createSubclusterNameForm(explorer, subcluster),
        createClusterNameForm(explorer, cluster),
        explorer.clusters.size > 1 && createMergeForm(explorer, cluster, closest?.cluster),
        createRegroupForm(explorer, cluster),
      ),
    ];
  }

  function renderCard() {
    const cluster = explorer.clusters.get(Number(explorer.state.cluster));
    const group = explorer.groups.get(Number(explorer.state.group));
    for (const { dataset, parentElement } of card.querySelectorAll("summary"))
      openKeys[parentElement.open ? "add" : "delete"](dataset.key);
    setChildren(card, cluster ? createClusterContent(cluster) : group && createGroupContent(group));
    for (const { dataset, parentElement } of card.querySelectorAll("summary"))
      parentElement.open = openKeys.has(dataset.key);
  }

  return renderCard;
}
