// What is said aloud, however it came: typed, from a button, or mouthed. It can be stopped, shown and said again.

import { changeSettings, state } from "../api.js";
import { $, button, make, onSubmit, setList } from "../dom.js";
import { play, player, stop } from "../player.js";
import { t } from "../strings.js";

const MAX_HISTORY = 100;
const MAX_FAVOURITE = 200;

/** The latest first. It outlasts a reload, but not the tab, and never reaches the disk through the studio. */
const storageKey = (name = state.speaker.settings.speaker) => `history-${name}`;
const history = () => JSON.parse(sessionStorage.getItem(storageKey())) ?? [];

/** `id` names the mouthed sentence that `text` is, whose timing the speaker's own voice can follow. */
export function say(text, id = "") {
  sessionStorage.setItem(storageKey(), JSON.stringify([text, ...history().filter((old) => old !== text)].slice(0, MAX_HISTORY)));
  showConversation(state.speaker);
  return play({ text, id });
}

function toggleFavourite(text) {
  return changeSettings(({ favourites }) => ({
    favourites: favourites.includes(text) ? favourites.filter((one) => one !== text) : [...favourites, text],
  }));
}

function star(text, favourite) {
  const properties = { className: "star", ariaPressed: favourite, ariaLabel: t("talk.favourite", { text }) };
  return button(favourite ? "★" : "☆", () => toggleFavourite(text), { ...properties, disabled: text.length > MAX_FAVOURITE });
}

export function showConversation({ settings: { favourites, phrases } }) {
  const said = history();
  const marked = (texts) => texts.map((text) => [text, favourites.includes(text)]);
  setList($("history"), marked(said), ([text, favourite]) =>
    make("li", {}, button(text, () => say(text), { className: "text" }), star(text, favourite)),
  );
  setList($("favourites"), marked([...new Set([...favourites, ...phrases])]), ([text, favourite]) =>
    make("span", { className: "joined" }, button(text, () => say(text)), favourite ? star(text, true) : ""),
  );
  $("favourites-hint").hidden = favourites.length + phrases.length > 0;
  $("history-card").hidden = $("say-again").disabled = !said.length;
  $("billboard").textContent = said[0] ?? "";
  $("billboard").style.setProperty("--letters", $("billboard").textContent.length);
}

export function forgetConversation() {
  stop();
  $("typed").value = "";
  const kept = state.speakers.map((name) => storageKey(name));
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(storageKey("")) && !kept.includes(key)) sessionStorage.removeItem(key);
  }
}

onSubmit($("typing"), () => {
  const text = $("typed").value.trim();
  $("typed").value = "";
  return text && say(text);
});
$("type").addEventListener("click", () => $("typed").focus());
$("say-again").addEventListener("click", () => say(history()[0]));
$("history-clear").addEventListener("click", () => {
  sessionStorage.removeItem(storageKey());
  showConversation(state.speaker);
});
$("stop-voice").addEventListener("click", stop);
player.addEventListener("change", () => ($("stop-voice").disabled = !player.speaking));
$("large-letters").addEventListener("click", () => ($("large-letters").ariaPressed = $("talk").classList.toggle("facing")));
