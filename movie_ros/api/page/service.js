// Requests to the status node. Paths are relative, so the page also works behind a proxy's prefix.

const READ_PATIENCE_MS = 3000;
const CONTROL_PATIENCE_MS = 20000; // longer than the service's own, so that its answer is the one shown

export class TokenNeeded extends Error {}

export async function ask(path, options = {}, patienceMs = READ_PATIENCE_MS) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(patienceMs) });
  if (response.status === 401) throw new TokenNeeded();
  return response;
}

export async function read(path) {
  const response = await ask(path);
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    return await (await ask(path, options, CONTROL_PATIENCE_MS)).json();
  } catch (error) {
    if (error instanceof TokenNeeded) return { success: false, message: "Nothing was done: enter the token first." };
    return { success: false, message: "The status node did not answer, so it is not known whether this was done." };
  }
}

export function keepToken(typed) {
  // A header cannot hold other characters, and no token has any.
  sessionStorage.setItem("token", typed.trim().replace(/[^!-~]/g, "?"));
}

export const tokenComplaint = () => (sessionStorage.getItem("token") ? "That is not the token." : "");

export async function repeat(periodMs, work) {
  for (;;) {
    await Promise.all([document.hidden || work(), new Promise((wake) => setTimeout(wake, periodMs))]);
  }
}
