// Previews edits on the page's data as `docprism edit` would apply them, and formats their lines.
import { hashText } from "./dom.js";
import { BLANK_CONTENT, createUnlocatedUnit, formatReference, setUnits } from "./mentions.js";
import { estimateHiddenCount, initHiddenCounts } from "./sizes.js";

export const NO_GROUP = "none";
// An edits file reads these as a keyword, a number or a subcluster, and not as a group's name.
const RESERVED_GROUP_NAME = /^(new|none|group\s*\d+|\d+[a-z]{1,2}|\P{L}*)$/iu;

const foldName = (name) => name.toUpperCase().toLowerCase();
const findByName = (nodes, name) => [...nodes].find((x) => foldName(x.name) === foldName(name));
const findSubcluster = ({ clusters }, label) =>
  clusters.get(Number.parseInt(label, 10))?.subclusters.find((x) => x.subcluster === label);

/** Returns the document or the passage that a move edit names, if the page has it unchanged. */
function findMoveSource({ documents }, { id, start, textHash }) {
  const doc = documents.find((other) => other.id === id && hashText(other.text) === textHash);
  return start == null ? doc : doc?.units.find((unit) => unit.start === start);
}

/** Returns the group that `target`, a number or a name, refers to in a regroup edit. */
const findGroup = ({ groups }, target) =>
  /^\d+$/.test(target) ? groups.get(Number(target)) : findByName(groups.values(), target);

/** Returns the reference to `group` in a regroup edit. A new group has no number yet. */
export const getGroupTarget = ({ group, name, isNew }) => (isNew ? name : `${group}`);

/** Returns what the user did with a document or a unit that is the subject of a pending move. */
export const describeMove = ({ isConfirmed }) =>
  isConfirmed ? "confirmed by you" : "moved by you";

/** Returns whether an edits file, which has one edit per line and trims fields, can store `id`. */
export const isSerializableId = (id) => id === id.trim() && !/[\p{Cc}\p{Zl}\p{Zp}]/u.test(id);

/** Returns why `name` cannot be given to a new group, or a falsy value. */
export const validateGroupName = ({ groups }, name, ownGroup) =>
  (RESERVED_GROUP_NAME.test(name) && "A group's name cannot be a number, “new” or “none”.") ||
  validateUniqueName(groups.values(), name, [ownGroup], "group");

function validateUniqueName(nodes, name, ownNodes, level) {
  const others = [...nodes].filter((node) => !ownNodes.includes(node));
  const duplicate = findByName(others, name);
  return duplicate && `Another ${level} is called “${duplicate.name}”.`;
}

function validateClusters({ clusters, adoptions }, numbers, name) {
  const missing = numbers.find((number) => !clusters.has(number));
  if (missing) return `There is no cluster ${missing} any more.`;
  const ownClusters = numbers.map((number) => clusters.get(number));
  const nodes = [...clusters.values(), ...adoptions.values()];
  return name && validateUniqueName(nodes, name, ownClusters, "cluster");
}

function validateAdoption(hierarchy, { theme, proposedName, name }) {
  const { themeNames, adoptions, formerNames } = hierarchy;
  if (themeNames[theme - 1] !== proposedName)
    return `Theme ${theme} is no longer “${proposedName}”.`;
  if (adoptions.has(theme)) return `Theme ${theme} is adopted already.`;
  return (
    validateClusters(hierarchy, [], name) ||
    (formerNames.has(foldName(name)) && `“${name}” is in use until the other edits are applied.`)
  );
}

/** Returns `index` in bijective base 26: a, ..., z, aa, ab, ... */
const formatLetters = (index) =>
  (index >= 26 ? formatLetters(Math.floor(index / 26) - 1) : "") +
  String.fromCharCode(97 + (index % 26));

/** Returns the subclusters of the merged `parts`, by "cluster subcluster" before the merge. */
function mergeSubclusters(parts) {
  const merged = new Map();
  for (const { cluster, name, hiddenCount, subclusters } of parts) {
    for (const child of subclusters.length
      ? subclusters
      : [{ subcluster: null, name, hiddenCount }]) {
      const subcluster = `${parts[0].cluster}${formatLetters(merged.size)}`;
      let uniqueName = child.name;
      while (findByName(merged.values(), uniqueName)) uniqueName += ` (${cluster})`;
      merged.set(`${cluster} ${child.subcluster}`, { ...child, subcluster, name: uniqueName });
    }
  }
  return merged;
}

/** Estimates the `hiddenCount` of each of `changedGroups`, which gained or lost a cluster. */
function updateGroupHiddenCounts({ clusters, documents }, changedGroups) {
  for (const group of changedGroups.filter(Boolean)) {
    const members = [...clusters.values()].filter((cluster) => cluster.group === group.group);
    group.hiddenCount = estimateHiddenCount(documents, members);
  }
}

function applyMerge(hierarchy, { clusters: numbers, name }) {
  const { clusters, groups, documents, mergeTargets } = hierarchy;
  const [target, source] = numbers.map((number) => clusters.get(number));
  const subclusters = mergeSubclusters([target, source]);
  const changedGroups = target.group === source.group ? [] : [target.group, source.group];
  Object.assign(target, {
    name,
    hiddenCount: estimateHiddenCount(documents, [target, source]),
    drivers: target.drivers.map(() => null),
    outliers: target.outliers + source.outliers,
    group: target.group ?? source.group,
    stability: null,
    origin: source.origin === "category" ? source.origin : target.origin,
    example_count: null,
    precision: null,
    recall: null,
    subclusters: [...subclusters.values()],
    isMerged: true,
    isEdited: true,
  });
  clusters.delete(source.cluster);
  mergeTargets.set(source.cluster, target.cluster);
  const relabelCluster = (number) => (number === source.cluster ? target.cluster : number);
  const isAffected = (unit) =>
    numbers.includes(unit.cluster) || numbers.includes(unit.secondChoice);
  function relabelUnit(unit) {
    const [cluster, secondChoice] = [unit.cluster, unit.secondChoice].map(relabelCluster);
    const subcluster = numbers.includes(unit.cluster)
      ? (subclusters.get(`${unit.cluster} ${unit.subcluster}`)?.subcluster ?? null)
      : unit.subcluster;
    return {
      ...unit,
      cluster,
      subcluster,
      secondChoice: secondChoice === cluster ? 0 : secondChoice,
    };
  }
  for (const doc of documents)
    if (doc.cluster && doc.units.some(isAffected)) setUnits(doc, doc.units.map(relabelUnit));
  updateGroupHiddenCounts(
    hierarchy,
    changedGroups.map((number) => groups.get(number)),
  );
}

function moveUnit(unit, cluster) {
  const isConfirmed = unit.cluster === cluster;
  const secondChoice = isConfirmed ? unit.secondChoice : unit.cluster;
  return { ...unit, cluster, subcluster: null, secondChoice, isMoved: true, isConfirmed };
}

/** Returns the units of `doc` after all of it is moved to `cluster`. */
function moveAllUnits({ units }, cluster) {
  const passages = units.filter((unit) => unit.isPassage);
  const moved = (passages.length ? passages : units).map((unit) =>
    unit.isPassage && unit.content === BLANK_CONTENT ? unit : moveUnit(unit, cluster),
  );
  if (moved.some((unit) => unit.cluster)) return moved;
  return [...moved, moveUnit(createUnlocatedUnit(moved, 0, null), cluster)];
}

/** Returns the units of `doc` after its passages that satisfy `isSource` are moved to `cluster`. */
function movePassages({ clusters, minMentionProbability }, doc, isSource, cluster) {
  const units = doc.units
    .filter((unit) => unit.isPassage)
    .map((unit) => {
      if (isSource(unit)) return moveUnit(unit, cluster);
      // An improbable passage was a mention only as the most probable one of its document.
      const isMention = unit.isMoved || unit.probability >= minMentionProbability;
      return isMention ? unit : { ...unit, cluster: 0, subcluster: null };
    });
  // An example keeps its categories, even without a passage for one.
  for (const unit of doc.isExample ? doc.units : []) {
    const category = clusters.get(unit.cluster);
    const isCode = category?.origin === "category" && !unit.isMoved;
    if (!isCode || units.some((other) => other.cluster === unit.cluster)) continue;
    const subcluster = category.subclusters[0]?.subcluster ?? null;
    units.push(createUnlocatedUnit(units, unit.cluster, subcluster));
  }
  return units;
}

function applyMove(hierarchy, edit) {
  const { clusters, documents, hasPassages } = hierarchy;
  const source = findMoveSource(hierarchy, edit);
  // The model identifies a document or a passage by its content, so its duplicates move too.
  const isSource = (other) =>
    other === source || (source.content > 0 && other.content === source.content);
  for (const doc of documents) {
    if (isSource(doc)) doc.isExample = false;
    else if (!doc.units.some(isSource)) continue;
    if (doc.isOutlier && doc.cluster) clusters.get(doc.cluster).outliers -= 1;
    doc.isOutlier = false;
    setUnits(
      doc,
      isSource(doc)
        ? moveAllUnits(doc, edit.cluster)
        : movePassages(hierarchy, doc, isSource, edit.cluster),
    );
  }
  if (!hasPassages || source.isPassage) hierarchy.newMoveCount += 1;
}

function applyRegroup(hierarchy, { clusters: numbers, target }) {
  const { clusters, groups, lines } = hierarchy;
  let group = target === NO_GROUP ? undefined : findGroup(hierarchy, target);
  if (!group && target !== NO_GROUP) {
    group = { group: Math.min(0, ...groups.keys()) - 1, name: target, isNew: true, isEdited: true };
    groups.set(group.group, group);
  }
  const changedGroups = new Set([group]);
  for (const cluster of numbers.map((number) => clusters.get(number))) {
    changedGroups.add(groups.get(cluster.group));
    Object.assign(cluster, { group: group?.group ?? null, isEdited: true });
  }
  updateGroupHiddenCounts(hierarchy, [...changedGroups]);
  // The command would name these groups afresh, unless their present names are set first.
  for (const changed of changedGroups) {
    if (!changed || changed.isEdited) continue;
    changed.isEdited = true;
    lines.push(formatEdit({ kind: "renameGroup", ...changed }));
  }
}

const setName = (node, name) => Object.assign(node, { name, isEdited: true });

const EDIT_KINDS = {
  rename: {
    format: ({ cluster, name }) => `rename ${cluster}=${name}`,
    validate: (hierarchy, { cluster, name }) => validateClusters(hierarchy, [cluster], name),
    apply: ({ clusters }, { cluster, name }) => setName(clusters.get(cluster), name),
  },
  merge: {
    format: ({ clusters, name }) => `merge ${clusters.join(",")}=${name}`,
    validate: (hierarchy, { clusters, name }) => validateClusters(hierarchy, clusters, name),
    apply: applyMerge,
  },
  move: {
    format: ({ id, start, cluster }) => `move ${formatReference(id, start)}=${cluster}`,
    validate: (hierarchy, edit) =>
      validateClusters(hierarchy, [edit.cluster]) ||
      (!findMoveSource(hierarchy, edit) && "That document has changed, or is not in this page."),
    apply: applyMove,
  },
  // Only the model can tell which documents these two edits affect, so they have no preview.
  learn: {
    format: () => "learn",
    validate: ({ newMoveCount }) => !newMoveCount && "There is no new move to learn from.",
    apply: (hierarchy) => Object.assign(hierarchy, { newMoveCount: 0 }),
  },
  adopt: {
    format: ({ theme, name }) => `adopt ${theme}=${name}`,
    validate: validateAdoption,
    apply: ({ adoptions }, { theme, name }) => adoptions.set(theme, { name }),
  },
  renameSubcluster: {
    format: ({ subcluster, name }) => `rename ${subcluster}=${name}`,
    validate(hierarchy, { subcluster, name, oldName }) {
      const node = findSubcluster(hierarchy, subcluster);
      // A split reuses the letters, so the label alone does not identify a subcluster.
      if (node?.name !== oldName) return `Subcluster ${subcluster} is no longer “${oldName}”.`;
      const siblings = hierarchy.clusters.get(Number.parseInt(subcluster, 10)).subclusters;
      return validateUniqueName(siblings, name, [node], "subcluster");
    },
    apply: (hierarchy, { subcluster, name }) =>
      setName(findSubcluster(hierarchy, subcluster), name),
  },
  renameGroup: {
    format: ({ group, name }) => `rename-group ${group}=${name}`,
    validate: ({ groups }, { group, name }) =>
      groups.has(group)
        ? validateUniqueName(groups.values(), name, [groups.get(group)], "group")
        : `There is no group ${group} any more.`,
    apply: ({ groups }, { group, name }) => setName(groups.get(group), name),
  },
  regroup: {
    format: ({ clusters, target }) => `regroup ${clusters.join(",")}=${target}`,
    validate: (hierarchy, { clusters, target }) =>
      validateClusters(hierarchy, clusters) ||
      (/^\d+$/.test(target) &&
        !findGroup(hierarchy, target) &&
        `There is no group ${target} any more.`),
    apply: applyRegroup,
  },
};

/** Returns the line of `edit` in an edits file. */
export const formatEdit = (edit) => EDIT_KINDS[edit.kind].format(edit);

/** Returns why `edit` cannot be applied to `hierarchy`, or a falsy value if it can. */
export const validateEdit = (hierarchy, edit) => EDIT_KINDS[edit.kind].validate(hierarchy, edit);

/** Applies the valid `edit` to `hierarchy` and its documents, and adds to its `lines`. */
export function applyEdit(hierarchy, edit) {
  const { clusters, formerNames, adoptions, lines } = hierarchy;
  for (const { name } of clusters.values()) formerNames.add(foldName(name));
  EDIT_KINDS[edit.kind].apply(hierarchy, edit);
  // Adoptions precede the other lines, which could change the themes and their numbers.
  lines.splice(edit.kind === "adopt" ? adoptions.size - 1 : lines.length, 0, formatEdit(edit));
  const usedGroups = new Set([...clusters.values()].map(({ group }) => group));
  for (const group of hierarchy.groups.keys())
    if (!usedGroups.has(group)) hierarchy.groups.delete(group);
}

/** Returns a mutable copy of the hierarchy in `metadata`, and resets `documents` to match it. */
export function createHierarchy(metadata, documents) {
  for (const doc of documents) Object.assign(doc, doc.fitted, { isMoved: false });
  const indexBy = (key, nodes) => new Map(structuredClone(nodes).map((node) => [node[key], node]));
  const hierarchy = {
    documents,
    root: { size: metadata.assigned }, // the documents that mention any cluster
    hasPassages: metadata.has_passages,
    minMentionProbability: metadata.min_mention_probability,
    clusters: indexBy("cluster", metadata.clusters),
    groups: indexBy("group", metadata.groups),
    mergeTargets: new Map(metadata.merge_targets), // by the number of the cluster that is gone
    newMoveCount: metadata.new_move_count, // since the last `learn`
    themeNames: metadata.theme_names,
    adoptions: new Map(), // by the number of the theme
    formerNames: new Set(), // of clusters, before any of the edits; case-folded
    lines: [],
  };
  initHiddenCounts(hierarchy);
  return hierarchy;
}
