// Numbers, times and the report's sentences, as people read them.

const FOUR_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** As in the Markdown report: four significant digits, or all the whole ones. */
const number = (value) => (Math.abs(value) >= 1000 ? WHOLE : FOUR_DIGITS).format(value);
const count = (howMany, noun) => `${number(howMany)} ${noun}${howMany === 1 ? "" : "s"}`;
const amount = (value, unit) => (value == null ? null : `${number(value)} ${unit}`);
const utc = (time) => time && `${time.slice(0, 19).replace("T", " ")} UTC`;
const place = (file, line) => (line == null ? file : `${file}, line ${line}`);
const joined = (parts, separator = ", ") => parts.filter(Boolean).join(separator);
const compareText = new Intl.Collator("en", { numeric: true }).compare;

const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };
const MARKUP = /\\(.)|(&(?:lt|gt|amp);)|\*\*((?:\\.|[^\\*])+)\*\*|`([^`]+)`|\[([^\]\\]+)\]\(#[\w-]+\)|([^\\&*`[]+|.)/gs;

/** The little Markdown that the report's sentences use. Users' text arrives in it escaped. */
function inline(markdown) {
  return [...markdown.matchAll(MARKUP)].map(([, escaped, entity, bold, code, link, plain]) => {
    if (bold) return el("strong", inline(bold));
    if (code) return el("code", code);
    return escaped ?? ENTITIES[entity] ?? link ?? plain;
  });
}

/** A sentence, with the list that may follow it. */
function sentence(markdown) {
  const [first, ...items] = markdown.split("\n  - ");
  return [el("p", inline(first)), items.length > 0 && el("ul", items.map((item) => el("li", inline(item))))];
}

/** Says so if a list was cut when the page was made. */
function cutNote({ items, total }, noun, table) {
  if (items.length === total) return null;
  return note(`This page holds the first ${number(items.length)} of ${count(total, noun)}. `, theRest(table));
}

const theRest = (table) => ["For all of them: ", el("code", `benchlake sql "SELECT * FROM ${table}"`)];
