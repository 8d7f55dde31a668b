// What several views do with a take: show its flags, replay it, and change it in a way that can be undone.

import { address, request, update } from "../api.js";
import { make, note } from "../dom.js";
import { t } from "../strings.js";

export const flagNotes = ({ flags }) => (flags.length ? [note(flags.map((flag) => t(`flag.${flag}`)).join(" "), "warn")] : []);

/** Each of these changes returns the change that undoes it. */
export async function removeTake(id) {
  await update("DELETE", "/api/take", undefined, { id });
  return () => restoreTake(id);
}

/** It takes the place of the take `instead_of`, or else of its prompt's take in the same session. */
export async function restoreTake(id, instead_of = "") {
  const { replaced } = await request("PUT", "/api/take", undefined, { id, instead_of });
  await update();
  return undoEntering(id, replaced);
}

export const undoEntering = (id, replaced) => () => (replaced ? restoreTake(replaced, id) : removeTake(id));

export async function correctTake({ id, text }, corrected) {
  await update("PATCH", "/api/take", { text: corrected }, { id });
  return () => correctTake({ id, text: corrected }, text);
}

export const players = ({ id, streams }) =>
  streams.map((stream) =>
    make(stream === "audio" ? "audio" : "video", {
      src: address("/api/take", { id, stream }),
      ariaLabel: t("take.replaying", { stream: stream === "audio" ? "sound" : stream }),
      autoplay: true,
      playsInline: true,
    }),
  );
