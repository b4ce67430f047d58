// Full-text search: words, "phrases", prefixes*, -exclusions, NOT and OR, as regular expressions over
// folded text. A linear scan of the largest payload is fast, while an index takes seconds to build.

const ACCENTS = /[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]|\u00ad/g;
const CHARACTER_REPLACEMENTS = {
  "’": "'",
  "‘": "'",
  ʼ: "'",
  "`": "'",
  ß: "ss",
  ς: "σ",
  ı: "i",
  ø: "o",
  ł: "l",
  đ: "d",
  æ: "ae",
  œ: "oe",
};
const REPLACED_CHARACTERS = new RegExp(`[${Object.keys(CHARACTER_REPLACEMENTS).join("")}]`, "g");
// These scripts do not separate words with spaces.
const UNSPACED_SCRIPTS = [
  "Han",
  "Hiragana",
  "Katakana",
  "Hangul",
  "Thai",
  "Lao",
  "Khmer",
  "Myanmar",
];
const UNSPACED_CHARACTERS = UNSPACED_SCRIPTS.map((name) => `\\p{scx=${name}}`).join("");
const LETTER = `[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED_CHARACTERS}]]`;
const LEADING_LETTER = new RegExp(`^${LETTER}`, "v");
const TRAILING_LETTER = new RegExp(`${LETTER}$`, "v");
const WORD_SEPARATOR = "[^\\p{L}\\p{N}]+";
const INNER_HYPHEN = /(?<=\p{L})[-‐–](?=\p{L})/gu;
// The apostrophe of these English endings is often omitted. In "we'll" or "I'd" it makes the word.
const CONTRACTION = /(?<=[a-z])'?((?<=n'?)t|s|m|ve|(?<=(?:you|they)'?)(?:re|ll))$/;
const QUERY_TOKEN = /(-?)(?:["“”„]([^"“”„]*)["“”„]?(\*?)|([^\s"“”„]+))/g;
// An id such as "t17" or "sport/417.txt", which unlike a number or a word is no likely search term.
const DISTINCTIVE_ID = /^(?=.*\p{L})(?=.*[\p{N}/_.])/u;

/** Returns `text` in lowercase, without accents and with normalized apostrophes. */
function foldText(text) {
  return text
    .replaceAll("´", "'")
    .normalize("NFKD")
    .replace(ACCENTS, "")
    .toLowerCase()
    .replace(REPLACED_CHARACTERS, (character) => CHARACTER_REPLACEMENTS[character]);
}

/** Returns the folded text of `doc`, which is cached. */
export function getFoldedText(doc) {
  doc.foldedText ??= foldText(doc.text);
  return doc.foldedText;
}

/** Returns the regular expression for the word, phrase or prefix `term`, or null if it is empty. */
function compileTerm(term) {
  const isPrefix = term.endsWith("*");
  const words = foldText(term).replace(/\*+$/, "").split(/\s+/).filter(Boolean);
  if (!words.length) return null;
  const body = words
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"))
    .map((word) => word.replace(CONTRACTION, "'?$1").replace(INNER_HYPHEN, "[\\s\\p{Pd}]*"))
    .join(WORD_SEPARATOR);
  // The lookbehind follows `body`, so that the engine can still scan for a literal prefix.
  const lookbehind = LEADING_LETTER.test(words[0]) ? `(?<!${LETTER}${body})` : "";
  const lookahead = TRAILING_LETTER.test(words.at(-1)) ? `(?!${LETTER})` : "";
  return new RegExp(`${body}${lookbehind}${isPrefix ? `${LETTER}*` : lookahead}`, "gv");
}

/**
 * Returns the tokens of `queryText`, each with its `source` and an `operator` or a `term`. "or" and
 * "and" are operators between terms. "not" is one only in capitals, as in "card not working" it is none.
 */
function tokenizeQuery(queryText) {
  const matches = [...queryText.matchAll(QUERY_TOKEN)];
  return matches.map(([source, negation, phrase, wildcard, word], index) => {
    const isOperator =
      index < matches.length - 1 && (source === "NOT" || (index > 0 && /^(or|and)$/i.test(source)));
    if (isOperator) return { source, operator: source.toUpperCase() };
    const isNegated = Boolean(negation) || matches[index - 1]?.[0] === "NOT";
    return { source, term: word ?? phrase + wildcard, isNegated };
  });
}

/** Returns the `patterns` to highlight for `tokens`, and the `predicate` of their matches. */
function compileQuery(tokens) {
  const clauses = []; // a match needs one pattern of each clause
  const exclusions = [];
  tokens.forEach(({ term, isNegated }, index) => {
    const pattern = term && compileTerm(term);
    if (!pattern) return;
    if (isNegated) exclusions.push(pattern);
    else if (tokens[index - 1]?.operator === "OR" && clauses.length) clauses.at(-1).push(pattern);
    else clauses.push([pattern]);
  });
  const matchesAny = (doc, patterns) =>
    patterns.some((pattern) => getFoldedText(doc).search(pattern) >= 0);
  return {
    patterns: clauses.flat(),
    predicate: (doc) =>
      clauses.every((clause) => matchesAny(doc, clause)) && !matchesAny(doc, exclusions),
  };
}

/**
 * Returns the query of `input`: its `predicate` and the `patterns` to highlight. `prefixText` and
 * `prefixQuery` also allow longer forms of its words. Unless `hasText`, names are searched instead.
 */
export function parseQuery(input, hasText) {
  const queryText = input.trim();
  if (!hasText)
    return {
      patterns: [],
      predicate: (doc) => doc.id === queryText || foldText(doc.name).includes(foldText(queryText)),
    };
  const tokens = tokenizeQuery(queryText);
  const { patterns, predicate } = compileQuery(tokens);
  const isExtensible = ({ term, isNegated }) => term && !isNegated && /\p{L}$/u.test(term);
  const prefixText = tokens.map((x) => x.source + (isExtensible(x) ? "*" : "")).join(" ");
  const id = DISTINCTIVE_ID.test(queryText) && queryText;
  return {
    patterns,
    predicate: (doc) => doc.id === id || predicate(doc),
    prefixText,
    prefixQuery: tokens.some(isExtensible) && compileQuery(tokenizeQuery(prefixText)),
  };
}

/** Returns the `matches` among `documents`, and the `prefixMatches` of `prefixQuery` alone. */
export function searchDocuments(documents, { predicate, prefixQuery }) {
  const { matches = [], nonMatches = [] } = Object.groupBy(documents, (doc) =>
    predicate(doc) ? "matches" : "nonMatches",
  );
  return { matches, prefixMatches: prefixQuery ? nonMatches.filter(prefixQuery.predicate) : [] };
}

/** Returns the sorted [start, end] offsets in `doc.text` of up to `maxCount` matches per pattern. */
export function findMatchSpans(doc, patterns, maxCount) {
  const matches = patterns.flatMap((pattern) =>
    [...getFoldedText(doc).matchAll(pattern)].slice(0, maxCount),
  );
  let offset = 0;
  let foldedOffset = 0;
  // Folding changes lengths, so the original and the folded text are traversed in parallel.
  const advanceOffset = (foldedTarget) => {
    while (offset < doc.text.length) {
      const character = String.fromCodePoint(doc.text.codePointAt(offset));
      const foldedLength = character < "\x80" ? 1 : foldText(character).length;
      if (foldedLength && foldedOffset >= foldedTarget) break;
      offset += character.length;
      foldedOffset += foldedLength;
    }
    return offset;
  };
  return matches
    .sort((a, b) => a.index - b.index)
    .map((match) => [advanceOffset(match.index), advanceOffset(match.index + match[0].length)])
    .filter(([start, end]) => start < end);
}
