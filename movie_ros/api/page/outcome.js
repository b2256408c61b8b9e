// What came of the operator's last request. It is shown for as long as the state that it describes lasts.

import { element, write } from "./text.js";

let shown = null;

// `stateOf` picks out of an answer from /nodes what the message depends on, or gives null if it no longer holds.
export function showOutcome({ success, message }, stateOf = () => "") {
  element("outcome").dataset.level = success ? "ok" : "error";
  write("outcome", message);
  shown = { stateOf, sinceMs: performance.now() };
}

export function showPending(message) {
  element("outcome").dataset.level = "stale";
  write("outcome", message);
  shown = null;
}

export function endOutcome() {
  if (shown) write("outcome", "");
  shown = null;
}

export function followOutcome(nodes, askedAtMs) {
  if (!shown || askedAtMs < shown.sinceMs) return;
  const own = shown.stateOf(nodes);
  const state = JSON.stringify([nodes.status?.instance, own]);
  shown.state ??= state;
  if (own === null || state !== shown.state) endOutcome();
}
