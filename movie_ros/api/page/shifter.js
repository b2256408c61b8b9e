// Moves the simulated camera: by name, by a drag on its picture, or by the roll slider. A gesture is one move, at its end.

import { endOutcome, showOutcome } from "./outcome.js";
import { post } from "./service.js";
import { element, write } from "./text.js";

const DEGREES_PER_WIDTH = 90;
const MAX_ELEVATION_DEG = 40;
const LEAST_DRAG_PX = 6;
const CUSTOM = "(a pose)";

const [panel, picture, list, roll] = ["simulation", "camera", "shift", "roll"].map(element);
let inForce = null; // the shift that the camera last reported
let edited = false; // whether the list or the slider may show something else
let pose = {};
let drag = null;
let sliding = false;
let sending = false;
let sentAtMs = 0;
let wanted = null;

// One request at a time, and only the newest waits.
async function send(shift) {
  wanted = shift;
  edited = true;
  if (sending) return;
  sending = true;
  while (wanted !== null) {
    const next = wanted;
    wanted = null;
    const outcome = await post("sim/shift", { shift: next });
    if (outcome.success) endOutcome();
    else showOutcome(outcome, ({ camera }) => [camera?.instance, camera?.shift]);
  }
  sending = false;
  sentAtMs = performance.now();
}

const poseText = (changes) => `pose:${Object.entries({ ...pose, ...changes }).map((pair) => pair.join("="))}`;
const preview = (changes) => write("shift-next", changes ? `Let go for ${poseText(changes)}` : "");

function move(changes) {
  preview(null);
  send(poseText(changes));
  Object.assign(pose, changes);
}

const clamped = (value, limit) => Math.round(Math.min(Math.max(value, -limit), limit));

function dragged({ clientX, clientY }) {
  if (!drag || Math.hypot(clientX - drag.x, clientY - drag.y) < LEAST_DRAG_PX) return null;
  const scale = DEGREES_PER_WIDTH / picture.clientWidth;
  return {
    azimuth_deg: clamped((pose.azimuth_deg ?? 0) - scale * (clientX - drag.x), 180),
    elevation_deg: clamped((pose.elevation_deg ?? 0) + scale * (clientY - drag.y), MAX_ELEVATION_DEG),
  };
}

picture.addEventListener("pointerdown", (event) => {
  if (panel.hidden || event.button !== 0) return;
  picture.setPointerCapture(event.pointerId);
  drag = { x: event.clientX, y: event.clientY };
});
picture.addEventListener("pointermove", (event) => drag && preview(dragged(event)));
// A touch that turns into a scroll is cancelled, and never comes up.
picture.addEventListener("pointerup", (event) => {
  const changes = dragged(event);
  if (changes) move(changes);
});
picture.addEventListener("lostpointercapture", () => {
  drag = null;
  preview(null);
});
roll.addEventListener("input", () => {
  edited = true;
  preview({ roll_deg: roll.valueAsNumber });
});
roll.addEventListener("change", () => move({ roll_deg: roll.valueAsNumber }));
roll.addEventListener("pointerdown", () => (sliding = true));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (sliding = false));
list.addEventListener("change", () => send(list.value));

function showInForce(names) {
  const pairs = [...inForce.matchAll(/(\w+)\s*=\s*([-+]?[\d.]+)/g)];
  pose = Object.fromEntries(pairs.map(([, name, value]) => [name, Number(value)]));
  roll.value = pose.roll_deg ?? 0;
  list.replaceChildren(...[...names, CUSTOM].map((name) => new Option(name)));
  list.lastChild.disabled = true;
  list.value = names.includes(inForce) ? inForce : CUSTOM;
  write("shift-now", inForce);
  preview(null);
}

export function followCamera(camera, askedAtMs) {
  panel.hidden = !camera?.simulated;
  picture.classList.toggle("draggable", !panel.hidden);
  const busy = sending || drag || sliding || askedAtMs < sentAtMs;
  if (panel.hidden || busy || (!edited && inForce === camera.shift)) return;
  inForce = camera.shift;
  edited = false;
  showInForce(camera.shifts);
}
