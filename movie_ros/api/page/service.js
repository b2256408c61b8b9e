// Requests to the status node. Paths are relative, so the page also works behind a proxy's prefix.

const READ_PATIENCE_MS = 3000;
const CONTROL_PATIENCE_MS = 15000;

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
  } catch {
    return { success: false, message: "The status node did not answer, so it is not known whether this was done." };
  }
}

export async function repeat(periodMs, work) {
  for (;;) {
    await Promise.all([document.hidden || work(), new Promise((wake) => setTimeout(wake, periodMs))]);
  }
}
