// Exports the matching documents to the clipboard or to a CSV file.
import { createElement, formatNumber, hashText } from "./dom.js";
import { createUnitLocator, listMemberships } from "./mentions.js";
import { listActiveFilters } from "./status.js";

// As in the result files, text that a spreadsheet would evaluate gets a leading apostrophe.
const FORMULA_PREFIX = /^(\t|\s*[=+\-@])/;
const SIGNED_NUMBER = /^[-+]\d+([.,]\d+)?$/;
const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel misreads UTF-8
const MAX_FILENAME_FILTER_LENGTH = 70; // characters, which may have 3 bytes each

function escapeCsvField(value) {
  const text = `${value ?? ""}`;
  const field = FORMULA_PREFIX.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field;
}

/** Returns the matching documents as a table whose fields are separated by `delimiter`. */
function formatCsv({ selection, clusters, groups, metadata, hasText }, delimiter) {
  const hasNames = selection.matches.some((doc) => doc.name !== doc.id);
  const getGroup = (doc) => groups.get(clusters.get(doc.cluster)?.group);
  const getSubcluster = ({ cluster, subcluster }) =>
    clusters.get(cluster)?.subclusters.find((other) => other.subcluster === subcluster);
  const joinMemberships = (format) => (doc) => listMemberships(doc).map(format).join("|");
  function joinSelectedPassages({ text, units }) {
    const locateUnit = createUnitLocator(text);
    return units
      .filter((unit) => unit.isPassage && selection.unitPredicate(unit))
      .map((unit) => text.slice(...locateUnit(unit)) || "[cut]")
      .join("\n");
  }
  const passageColumns = [
    ["mentioned_clusters", joinMemberships(({ cluster }) => cluster)],
    ["mentioned_names", joinMemberships(({ cluster }) => clusters.get(cluster).name)],
    ["weights", joinMemberships(({ weight }) => weight.toFixed(4))],
    hasText && selection.unitPredicate && ["passages", joinSelectedPassages],
  ];
  const columns = [
    ["id", (doc) => doc.id],
    hasNames && ["name", (doc) => doc.name],
    ["cluster", (doc) => doc.cluster || ""],
    ["cluster_name", (doc) => clusters.get(doc.cluster)?.name],
    ["probability", (doc) => (doc.cluster && !doc.isMoved ? doc.probability : "")],
    ["second_choice", (doc) => doc.secondChoice || ""],
    ["second_choice_name", (doc) => clusters.get(doc.secondChoice)?.name],
    ["group", (doc) => (getGroup(doc)?.isNew ? "" : getGroup(doc)?.group)],
    ["group_name", (doc) => getGroup(doc)?.name],
    ["subcluster", (doc) => doc.subcluster],
    ["subcluster_name", (doc) => getSubcluster(doc)?.name],
    ["outlier", (doc) => doc.isOutlier],
    ...(metadata.has_passages ? passageColumns : []),
    ...metadata.facets.map(({ column, values }, index) => [
      column,
      (doc) => values[doc.facetIndices[index]],
    ]),
    hasText && ["text", (doc) => doc.text + (doc.isTruncated ? " [cut]" : "")],
  ].filter(Boolean);
  const rows = [
    columns.map(([name]) => name),
    ...selection.matches.map((doc) => columns.map(([, getValue]) => getValue(doc))),
  ];
  return rows.map((row) => `${row.map(escapeCsvField).join(delimiter)}\r\n`).join("");
}

/** Returns the collection's number of matching documents, or null if only a sample was filtered. */
function countAllMatches({ state, selection, clusters, groups, metadata }) {
  if (selection.isFiltered) return null;
  if (!selection.nodePredicate) return metadata.total;
  const cluster = clusters.get(Number(state.cluster));
  const subclusters = [...clusters.values()].flatMap((other) => other.subclusters);
  const subcluster = subclusters.find((other) => other.subcluster === state.subcluster);
  return (subcluster ?? cluster ?? groups.get(Number(state.group)))?.size;
}

/** Returns words that say that the matches are a sample, or "" if the collection has no others. */
function describeSample(explorer) {
  const { documents, metadata, selection } = explorer;
  const [matchCount, totalCount] = [selection.matches.length, countAllMatches(explorer)];
  if (documents.length === metadata.total || matchCount === totalCount) return "";
  return `sample of ${formatNumber(matchCount)}${totalCount ? ` of ${formatNumber(totalCount)}` : ""}`;
}

/** Returns the name of the CSV file, which states the collection, the filters and any sampling. */
function formatCsvFilename(explorer) {
  const createSlug = (text) => (text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join("-");
  const description = listActiveFilters(explorer)
    .map(({ label }) => label)
    .join(" ");
  const slug = createSlug(description) || "documents";
  const prefix = [...slug].slice(0, MAX_FILENAME_FILTER_LENGTH).join("");
  // The hash separates filters whose slugs are equal, such as the searches `a b` and `a -b`.
  const isAmbiguous = prefix !== slug || /[^\p{L}\p{N} ]/u.test(explorer.state.q ?? "");
  const sample = createSlug(describeSample(explorer).replaceAll(",", ""));
  const parts = [
    explorer.metadata.collection,
    prefix,
    isAmbiguous && hashText(description),
    sample,
  ];
  return `${parts.filter(Boolean).join("-")}.csv`;
}

/** Starts the download of `text` as the file `filename`. */
export function downloadFile(filename, text, mimeType) {
  const href = URL.createObjectURL(new Blob([text], { type: `${mimeType};charset=utf-8` }));
  createElement("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Returns the function that renders the copy and download buttons of `explorer`. */
export function createExportView(explorer) {
  const copyButton = explorer.root.querySelector(".copy");
  const downloadButton = explorer.root.querySelector(".download");
  copyButton.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(formatCsv(explorer, "\t"));
      copyButton.textContent = "Copied";
    } catch {
      copyButton.textContent = "Not allowed here";
    }
  });
  downloadButton.addEventListener("click", () => {
    const filename = formatCsvFilename(explorer);
    downloadFile(filename, BYTE_ORDER_MARK + formatCsv(explorer, ","), "text/csv");
  });
  return () => {
    const matchCount = explorer.selection.matches.length;
    const sample = describeSample(explorer);
    const amount = sample ? `a ${sample}` : `all ${formatNumber(matchCount)}`;
    copyButton.textContent = sample ? "Copy sample" : "Copy";
    copyButton.disabled = !matchCount;
    copyButton.title = `Copy ${amount}, to paste into a spreadsheet`;
    downloadButton.textContent = sample ? "Download sample" : "Download";
    downloadButton.disabled = !matchCount;
    downloadButton.title = `Download ${amount} as CSV`;
  };
}
