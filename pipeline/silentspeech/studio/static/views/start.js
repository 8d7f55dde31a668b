// Start: who is speaking. Speakers are picked, added, renamed, exported and deleted here.

import { address, chooseSpeaker, request, state, update } from "../api.js";
import { $, button, make, onSubmit, setList } from "../dom.js";
import { language, t } from "../strings.js";

const FIRST = ["en", "fr"];

export async function listLanguages() {
  const names = new Intl.DisplayNames(language, { type: "language", fallback: "none" });
  const named = ([tag, english]) => {
    // espeak-ng's longer tags are not all ones that a browser knows.
    const name = (/^[a-z]{2,3}(-[a-z]{2})?$/.test(tag) && names.of(tag)) || english;
    return { tag, name: name[0].toLocaleUpperCase(language) + name.slice(1) };
  };
  const all = Object.entries(await request("GET", "/api/languages")).map(named);
  all.sort((a, b) => FIRST.includes(b.tag) - FIRST.includes(a.tag) || a.name.localeCompare(b.name, language));
  for (const select of [$("new-language"), $("language")]) select.append(...all.map(({ tag, name }) => new Option(name, tag)));
  $("new-language").value = language;
}

onSubmit($("new-speaker"), async () => {
  await update("POST", "/api/speaker", { name: $("new-name").value, language: $("new-language").value });
  $("new-name").value = "";
  $("next").focus();
});
onSubmit($("rename"), () => update("PATCH", "/api/speaker", { name: $("other-name").value }));
$("delete").addEventListener("click", () => $("delete-dialog").showModal());
$("delete-cancel").addEventListener("click", () => $("delete-dialog").close());
$("delete-confirm").addEventListener("click", () => {
  $("delete-dialog").close();
  return update("DELETE", "/api/speaker");
});

export function forget() {
  $("delete-dialog").close();
  $("other-name").value = state.speaker?.settings.speaker ?? "";
}

export function show(own) {
  const name = own?.settings.speaker;
  setList($("speakers"), state.speakers.map((one) => [one, one === name]), ([one, chosen]) =>
    make("li", {}, button(one, () => chooseSpeaker(one), { ariaPressed: chosen })),
  );
  $("folder").textContent = t(state.speakers.length ? "start.folder" : "start.empty", { folder: state.folder });
  $("own-speaker").hidden = !own;
  if (!own) return;
  const { language: tag } = own.settings;
  if (![...$("language").options].some(({ value }) => value === tag)) $("language").append(new Option(tag, tag, false, true));
  $("own-name").textContent = name;
  $("export").href = address("/api/export");
  $("delete-question").textContent = t("delete.question", { name });
}
