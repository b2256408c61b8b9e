// Moves the simulated camera: by name, by a drag on its picture, or by the roll slider.

import { post } from "./service.js";

const DEGREES_PER_WIDTH = 90;
const MAX_ELEVATION_DEG = 40;
const CUSTOM = "(a pose)";

const [panel, picture, list, roll, label] = ["simulation", "camera", "shift", "roll", "shift-now"].map((id) =>
  document.getElementById(id),
);
let pose = {};
let drag = null;
let sending = false;
let wanted = null;
let report = () => {};

// One request at a time, and only the newest waits, so a drag ends where the pointer does.
async function send(shift) {
  wanted = shift;
  if (sending) return;
  sending = true;
  while (wanted !== null) {
    const next = wanted;
    wanted = null;
    report(await post("sim/shift", { shift: next }));
  }
  sending = false;
}

function move(changes) {
  Object.assign(pose, changes);
  send(`pose:${Object.entries(pose).map((pair) => pair.join("="))}`);
}

const clamped = (value, limit) => Math.round(Math.min(Math.max(value, -limit), limit));

picture.addEventListener("pointerdown", (event) => {
  if (panel.hidden) return;
  picture.setPointerCapture(event.pointerId);
  drag = { x: event.clientX, y: event.clientY, azimuth: pose.azimuth_deg ?? 0, elevation: pose.elevation_deg ?? 0 };
});
picture.addEventListener("pointermove", (event) => {
  if (!drag) return;
  const scale = DEGREES_PER_WIDTH / picture.clientWidth;
  move({
    azimuth_deg: clamped(drag.azimuth - scale * (event.clientX - drag.x), 180),
    elevation_deg: clamped(drag.elevation + scale * (event.clientY - drag.y), MAX_ELEVATION_DEG),
  });
});
picture.addEventListener("lostpointercapture", () => (drag = null));
roll.addEventListener("input", () => move({ roll_deg: roll.valueAsNumber }));
list.addEventListener("change", () => send(list.value));

export function followCamera(camera, showOutcome) {
  report = showOutcome;
  panel.hidden = !camera?.simulated;
  picture.classList.toggle("draggable", !panel.hidden);
  if (panel.hidden || sending || drag || label.textContent === camera.shift) return;
  label.textContent = camera.shift;
  const pairs = [...camera.shift.matchAll(/(\w+)\s*=\s*([-+]?[\d.]+)/g)];
  pose = Object.fromEntries(pairs.map(([, name, value]) => [name, Number(value)]));
  roll.value = pose.roll_deg ?? 0;
  list.replaceChildren(...[...camera.shifts, CUSTOM].map((name) => new Option(name)));
  list.lastChild.disabled = true;
  list.value = camera.shifts.includes(camera.shift) ? camera.shift : CUSTOM;
}
