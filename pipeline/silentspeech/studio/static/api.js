// Requests to the studio's server. Each names this tab's speaker, and most are answered with the state.

import * as alerts from "./alerts.js";
import { t, told } from "./strings.js";

const POLL_MILLISECONDS = { idle: 2000, working: 600 };
const token = new URLSearchParams(location.search).get("token");
let speaker = sessionStorage.getItem("speaker") ?? "";

export const address = (path, query = {}) => `${path}?${new URLSearchParams({ speaker, ...query, token })}`;

/** A plain object is sent as JSON. A refusal is thrown in the page's language. */
export async function request(method, path, body, query) {
  const options = { method, body: body?.constructor === Object ? JSON.stringify(body) : body };
  const response = await fetch(address(path, query), options).catch(() => null);
  const gone = !response || response.status === 403; // a studio that was started again has another token
  alerts.raiseWhile(gone, "server", t("server.gone"));
  if (gone) throw new alerts.Refusal(t("server.gone"));
  const json = response.headers.get("content-type") === "application/json";
  if (!response.ok) throw new alerts.Refusal(json ? told(await response.json()) : t("job.crashed"));
  return json ? response.json() : response.blob();
}

/** The folder, and in `speaker` this tab's speaker or null. `updates` fires "change" when that is renewed. */
export const state = {};
export const updates = new EventTarget();
let queue = Promise.resolve();

/** Requests go one at a time, so that an old answer never overwrites a newer one, or another speaker's. */
function inTurn(step) {
  const done = queue.then(step);
  queue = done.catch(() => {});
  return done;
}

function adopt(described) {
  Object.assign(state, described);
  speaker = state.speaker?.settings.speaker ?? "";
  sessionStorage.setItem("speaker", speaker);
}

const announce = () => state.speakers && updates.dispatchEvent(new Event("change"));

/** Make a request that is answered with the state; by default, only read it. */
export function update(method = "GET", path = "/api/state", body, query) {
  const named = { speaker, ...query };
  const answered = async () => adopt(await request(method, path, body?.call?.() ?? body, named));
  // After a refusal, announcing puts the controls back to what the server holds.
  return inTurn(answered).finally(announce);
}

/** `changes` may be a function of the settings, which is called when earlier changes have been made. */
export const changeSettings = (changes) =>
  update("PATCH", "/api/settings", () => changes.call?.(null, state.speaker.settings) ?? changes);
export const chooseSpeaker = (name) => update("GET", "/api/state", undefined, { speaker: name });

/** Follow what training, and other tabs, change. */
export async function poll() {
  await inTurn(async () => {
    const described = await request("GET", "/api/state");
    if (JSON.stringify(described) === JSON.stringify(state)) return;
    adopt(described);
    announce();
  }).catch(() => {});
  setTimeout(poll, POLL_MILLISECONDS[state.speaker?.job?.running ? "working" : "idle"]);
}
