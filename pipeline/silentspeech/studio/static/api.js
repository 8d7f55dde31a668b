// Requests to the studio's server, and the state that it keeps for the page.

const token = new URLSearchParams(location.search).get("token");

export const GONE = "The studio has stopped. Saved takes are safe. Start it again, and open the address that it prints.";
export const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token })}`;

/** A plain object is sent as JSON. A refusal is thrown with the server's message. */
export async function request(method, path, body, query) {
  const options = { method, body: body?.constructor === Object ? JSON.stringify(body) : body };
  const response = await fetch(address(path, query), options).catch(() => {
    throw new Error(GONE);
  });
  if (!response.ok) throw new Error(await response.text());
  return response.headers.get("content-type") === "application/json" ? response.json() : response.blob();
}

/** The folder as the server last described it. `updates` fires "change" when that is renewed. */
export const state = {};
export const updates = new EventTarget();

/** Make a request that is answered with the state; by default, only read it. */
export async function update(method = "GET", path = "/api/state", body, query) {
  try {
    Object.assign(state, await request(method, path, body, query));
  } finally {
    // After a refusal, this puts the controls back to what the server holds.
    if (state.settings) updates.dispatchEvent(new Event("change"));
  }
}

export const changeSettings = (changes) => update("PATCH", "/api/settings", changes);
