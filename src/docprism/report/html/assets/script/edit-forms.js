// The forms that edit a group, a cluster, a subcluster, a document, a passage or a proposed theme.
import { createElement, createNote, createOption, formatClusterTitle, hashText } from "./dom.js";
import {
  getGroupTarget,
  isSerializableId,
  NO_GROUP,
  validateEdit,
  validateGroupName,
} from "./edits.js";
import { formatReference } from "./mentions.js";
import { NO_NODE_SELECTED } from "./selection.js";

const NEW_GROUP = "new";

const readName = (input) => input.value.replace(/[\s\p{Cc}]+/gu, " ").trim();
const createField = (label, control) => createElement("label", {}, label, control);

/** Cancels the second click of a double click, which would hit whatever an edit has rendered. */
export function cancelDoubleClick() {
  const onclick = (event) => {
    if (event.detail < 2) return removeEventListener("click", onclick, true);
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", onclick, true);
}

/**
 * Returns a form of `fields`. Submitting it adds the `edit` that `buildRequest` returns, if any, and
 * merges its `stateChanges` into the state. Its `error`, or that of the edit, is displayed instead.
 */
function createEditForm(explorer, key, buttonLabel, fields, buildRequest) {
  const message = createElement("p", { class: "error", role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    const { edit, stateChanges, error } = buildRequest();
    message.textContent = error || (edit && validateEdit(explorer.hierarchy, edit)) || "";
    if (!edit || message.textContent) return;
    cancelDoubleClick();
    explorer.addEdit(edit, stateChanges);
  };
  const button = createElement("button", { "data-key": key }, buttonLabel);
  return createElement("form", { class: "edit", onsubmit }, fields, button, message);
}

function createNameInput({ metadata }, key, value) {
  const constraints = { required: "", maxlength: metadata.longest_name, pattern: ".*\\S.*" };
  return createElement("input", { value, "data-key": key, ...constraints });
}

/** Returns a select element of all clusters except `excludedCluster`. */
function createClusterSelect({ clusters }, key, excludedCluster, defaultCluster) {
  const options = [...clusters.values()]
    .filter(({ cluster }) => cluster !== excludedCluster)
    .sort((a, b) => a.cluster - b.cluster)
    .map((cluster) => createOption(cluster.cluster, formatClusterTitle(cluster), defaultCluster));
  const attributes = { required: "", "data-key": key };
  return createElement("select", attributes, createOption("", "Choose a cluster"), options);
}

/** Returns a form that changes `oldName`, of a node at `level`, by `buildRequest(newName)`. */
function createRenameForm(explorer, level, label, oldName, buildRequest) {
  const input = createNameInput(explorer, `${level} name`, oldName);
  return createEditForm(explorer, `rename ${level}`, "Rename", createField(label, input), () =>
    readName(input) === oldName ? {} : buildRequest(readName(input)),
  );
}

/** Returns the form that renames `cluster`. */
export const createClusterNameForm = (explorer, { cluster, name: oldName }) =>
  createRenameForm(explorer, "cluster", "Name", oldName, (name) => ({
    edit: { kind: "rename", cluster, name },
  }));

/** Returns the form that renames `subcluster`. */
export const createSubclusterNameForm = (explorer, { subcluster, name: oldName }) =>
  createRenameForm(explorer, "subcluster", `Name of ${subcluster}`, oldName, (name) => ({
    edit: { kind: "renameSubcluster", subcluster, name, oldName },
  }));

/** Returns the form that renames `group`, whose clusters are `members`. */
export const createGroupNameForm = (explorer, group, members) =>
  createRenameForm(explorer, "group", "Name", group.name, (name) => {
    if (!group.isNew) return { edit: { kind: "renameGroup", group: group.group, name } };
    // A new group has no number until the edits are applied, so its clusters form another one.
    return {
      edit: { kind: "regroup", clusters: members.map(({ cluster }) => cluster), target: name },
      stateChanges: { ...NO_NODE_SELECTED, cluster: `${members[0].cluster}` },
      error: validateGroupName(explorer.hierarchy, name, group),
    };
  });

/** Returns the form that merges `cluster` with another. `defaultCluster` is preselected. */
export function createMergeForm(explorer, { cluster, name, isMerged }, defaultCluster) {
  // After a merge nothing is preselected, so that a repeated key press merges no further cluster.
  const select = createClusterSelect(explorer, "merge with", cluster, !isMerged && defaultCluster);
  const input = createNameInput(explorer, "merged name", name);
  const fields = [createField("Merge with", select), createField("Name after the merge", input)];
  return createEditForm(explorer, "merge", "Merge", fields, () => {
    const clusters = [cluster, Number(select.value)].sort((a, b) => a - b);
    return {
      edit: { kind: "merge", clusters, name: readName(input) },
      stateChanges: { ...NO_NODE_SELECTED, cluster: `${clusters[0]}` },
    };
  });
}

/** Returns the form that puts `cluster` into another group, a new one or none. */
export function createRegroupForm(explorer, { cluster, group }) {
  const { groups } = explorer;
  const currentTarget = groups.has(group) ? getGroupTarget(groups.get(group)) : NO_GROUP;
  const options = [
    ...[...groups.values()].map((other) => [getGroupTarget(other), other.name]),
    [NO_GROUP, "No group"],
    [NEW_GROUP, "A new group…"],
  ].map(([target, label]) => createOption(target, label, currentTarget));
  const input = createNameInput(explorer, "new group name", "");
  const nameField = createField("Name of the new group", input);
  const onchange = () => {
    input.disabled = select.value !== NEW_GROUP;
    nameField.hidden = input.disabled;
  };
  const select = createElement("select", { "data-key": "target group", onchange }, options);
  onchange();
  const fields = [createField("Group", select), nameField];
  return createEditForm(explorer, "regroup", "Regroup", fields, () => {
    const target = input.disabled ? select.value : readName(input);
    return {
      edit: target !== currentTarget && { kind: "regroup", clusters: [cluster], target },
      error: !input.disabled && validateGroupName(explorer.hierarchy, target),
    };
  });
}

/** Returns the form that makes a cluster of the proposed theme with the number `theme`. */
export function createAdoptForm(explorer, theme) {
  const proposedName = explorer.metadata.theme_names[theme - 1];
  const input = createNameInput(explorer, `theme name ${theme}`, proposedName);
  const field = createField("Make it a cluster, named", input);
  return createEditForm(explorer, `adopt ${theme}`, "Adopt", field, () => ({
    edit: { kind: "adopt", theme, proposedName, name: readName(input) },
  }));
}

/**
 * Returns the forms that move `passage`, or else all of `doc`, and that confirm its cluster; or a
 * note if it cannot be moved.
 */
export function createMoveForms(explorer, doc, passage) {
  const { clusters, documents, metadata } = explorer;
  if (!doc.cluster && !doc.isOutlier && !passage)
    return createNote("A blank document belongs in no cluster.");
  if (!isSerializableId(doc.id))
    return createNote(
      "An edits file cannot hold this id. Move the document with docprism edit --move.",
    );
  const reference = formatReference(doc.id, passage?.start);
  if (passage && documents.some(({ id }) => id === reference))
    return createNote(`An edit cannot name this passage, since ${reference} is a document's id.`);
  // A document of passages has no single cluster to leave or to confirm.
  const { cluster, secondChoice, isMoved } = passage ?? (metadata.has_passages ? {} : doc);
  const key = passage ? "passage " : "";
  const label = metadata.has_passages
    ? `Move ${passage ? "this passage" : "all passages"} to`
    : "Move to";
  const select = createClusterSelect(explorer, `${key}move to`, cluster, !isMoved && secondChoice);
  const buildRequest = (target) => ({
    edit: {
      kind: "move",
      id: doc.id,
      start: passage?.start,
      textHash: hashText(doc.text),
      cluster: target,
    },
  });
  const moveForm = createEditForm(explorer, `${key}move`, "Move", createField(label, select), () =>
    buildRequest(Number(select.value)),
  );
  if (!cluster) return moveForm;
  const title = formatClusterTitle(clusters.get(cluster));
  const note = createNote(isMoved ? `It stays in ${title}.` : `Or keep it in ${title}.`);
  const confirmForm = createEditForm(explorer, `${key}confirm`, "Confirm", note, () =>
    isMoved ? {} : buildRequest(cluster),
  );
  // A `disabled` button would drop the focus.
  confirmForm.querySelector("button").setAttribute("aria-disabled", isMoved);
  return [moveForm, confirmForm];
}
