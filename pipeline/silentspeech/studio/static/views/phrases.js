// Phrases: the few that are mouthed once each, and can be talked with at once.

import { changeSettings } from "../api.js";
import { $, button, make, onSubmit, setList } from "../dom.js";
import { goTo } from "../guide.js";
import { t } from "../strings.js";

const add = (...texts) => changeSettings(({ phrases }) => ({ phrases: [...phrases, ...texts] }));
const remove = (text) => changeSettings(({ phrases }) => ({ phrases: phrases.filter((one) => one !== text) }));

onSubmit($("phrase-form"), () => {
  const text = $("phrase").value;
  $("phrase").value = "";
  return add(text);
});
$("phrases-record").addEventListener("click", () => goTo("record", { material: "phrases" }));

export function show({ settings: { phrases }, phrase_takes, suggested_phrases, most_phrases }) {
  const mouthed = Object.values(phrase_takes);
  setList($("phrase-list"), phrases.map((text) => [text, mouthed.includes(text)]), ([text, isMouthed]) =>
    make(
      "li",
      {},
      make("span", { className: "text" }, text),
      make("span", { className: `pill ${isMouthed ? "good" : ""}` }, t(isMouthed ? "phrases.mouthed" : "phrases.waiting")),
      button(t("remove"), () => remove(text), { ariaLabel: t("remove.named", { text }) }),
    ),
  );
  const full = phrases.length >= most_phrases;
  const offered = full ? [] : suggested_phrases.filter((text) => !phrases.includes(text));
  setList($("suggested"), offered, (text) => button(text, () => add(text)));
  $("suggested-card").hidden = !offered.length;
  $("phrase-add").disabled = full;
  $("phrase-count").textContent = t("phrases.count", { count: phrases.length, most: most_phrases });
  $("phrases-record").disabled = phrases.length < 2;
}
