// The page's language. All its words are in one table for each, under strings/.

const LANGUAGES = ["en", "fr"];
const preferred = [localStorage.getItem("language"), ...navigator.languages.map((tag) => tag.slice(0, 2))];

export const language = preferred.find((tag) => LANGUAGES.includes(tag)) ?? LANGUAGES[0];
const table = await (await fetch(`/static/strings/${language}.json`)).json();
const plurals = new Intl.PluralRules(language);
const list = new Intl.ListFormat(language);
const when = new Intl.DateTimeFormat(language === "en" ? "en-GB" : language, { dateStyle: "medium", timeStyle: "short" });

/** The string `key`, with each {name} filled in. A pair of strings is a singular and a plural, for `count`. */
export function t(key, values = {}) {
  const entry = table[key];
  if (entry === undefined) throw new Error(`No string for ${key}`);
  const text = Array.isArray(entry) ? entry[plurals.select(values.count) === "one" ? 0 : 1] : entry;
  return text.replace(/\{(\w+)\}/g, (_, name) => {
    if (name === "stream") return t(`source.${values.stream}`);
    if (name === "streams") return list.format(values.streams.map((stream) => t(`source.${stream}`)));
    if (typeof values[name] === "number") return values[name].toLocaleString(language);
    return Array.isArray(values[name]) ? list.format(values[name]) : values[name];
  });
}

/** A message of the server's. */
export const told = ({ key, values }) => t(key, values);
export const dateAndTime = (seconds) => when.format(1000 * seconds);

/** Fill in the text of each element with `data-t`, and the accessible name of each with `data-t-label`. */
export function translate(root) {
  for (const element of root.querySelectorAll("[data-t]")) element.prepend(t(element.dataset.t));
  for (const element of root.querySelectorAll("[data-t-label]")) element.ariaLabel = t(element.dataset.tLabel);
}

export function chooseLanguage(tag) {
  localStorage.setItem("language", tag);
  location.reload();
}
