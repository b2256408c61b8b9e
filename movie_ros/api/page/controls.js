// The buttons. Presses are sent in order, and one that is not sent says why.

import { showOutcome, showPending } from "./outcome.js";
import { post } from "./service.js";
import { element } from "./text.js";

const SEND_WITHIN_MS = 5000;
const FROZEN_AFTER = { freeze: true, resume: false };

const buttons = [...element("controls").children];
let lastPress = Promise.resolve();
let refusal = ""; // why no press can be sent now

// `disabled` would take the keyboard's focus away, and swallow a press without a word.
export function refuseControls(reason) {
  refusal = reason;
  for (const button of buttons) button.setAttribute("aria-disabled", Boolean(reason));
}

export function followAdaptation(adaptation) {
  element("adaptation").classList.toggle("frozen", adaptation?.state === "frozen");
  element("adaptation").classList.toggle("undoable", Boolean(adaptation?.can_undo));
  refuseControls(adaptation ? "" : "The adaptation node is silent.");
}

function stateAfter(control, success) {
  return ({ adaptation }) => {
    const frozen = adaptation?.state === "frozen";
    if (success && (!adaptation || frozen !== (FROZEN_AFTER[control] ?? frozen))) return null;
    // Without an answer, the node's own report may yet come and tell what happened.
    return [adaptation?.instance, frozen, Object.keys(adaptation?.controls ?? {}).at(-1)];
  };
}

async function send(button, pressedAtMs) {
  const { control } = button.dataset;
  const expired = performance.now() - pressedAtMs > SEND_WITHIN_MS && "The request before it took too long.";
  const obstacle = refusal || expired;
  showPending(`${button.textContent}…`);
  const outcome = obstacle
    ? { success: false, message: `${button.textContent} was not sent. ${obstacle}` }
    : await post(`adaptation/${control}`);
  showOutcome(outcome, stateAfter(control, outcome.success));
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    const { question } = button.dataset;
    if (question && !refusal && !confirm(question)) return;
    const pressedAtMs = performance.now();
    lastPress = lastPress.then(() => send(button, pressedAtMs));
  });
}
