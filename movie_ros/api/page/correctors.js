// One card for each corrector: how its camera has moved, and how to put it back.

import { ask } from "./service.js";

const PREFIX = "corrector:";
const holder = document.getElementById("correctors");
const cards = new Map();

function write(card, selector, text) {
  const place = card.querySelector(selector);
  if (place.textContent !== text) place.textContent = text;
}

function stateText(view) {
  if (!view?.state) return "no frames";
  if (view.shows) return `shows the view of ${view.shows}`;
  return view.wrist ? "wrist camera" : view.state;
}

function turnText(view) {
  if (view?.shift_px == null) return "";
  const signed = (amount) => `${amount > 0 ? "+" : ""}${amount.toFixed(1)}`;
  const angles = ["pan", "tilt", "roll"].filter((name) => view[`${name}_deg`] !== null);
  const ways = ["right", "up", "forward"].filter((name) => view[`${name}_cm`] != null);
  const percent = (share) => `${Math.round(100 * share)}%`;
  const lacking =
    view.out_of_sight_share == null
      ? `${percent(view.unseen_share)} out of sight`
      : `work area ${percent(view.out_of_sight_share)} out of sight, ${percent(view.hidden_share)} hidden`;
  return [
    `Moved by ${view.shift_px.toFixed(1)} px in ${view.width_px}`,
    ...angles.map((name) => `${name} ${signed(view[`${name}_deg`])}°`),
    ...ways.map((name) => `${name} ${signed(view[`${name}_cm`])} cm`),
    `zoom ${view.zoom.toFixed(2)}`,
    lacking,
  ].join(" · ");
}

export function showCorrectors(checkups, views) {
  for (const { node, level, message } of checkups.filter(({ node }) => node.startsWith(PREFIX))) {
    const camera = node.slice(PREFIX.length);
    if (!cards.has(camera)) {
      const card = document.getElementById("corrector").content.firstElementChild.cloneNode(true);
      cards.set(camera, holder.appendChild(card));
    }
    const card = cards.get(camera);
    const view = views.find((one) => one.camera === camera);
    card.dataset.level = level;
    card.classList.toggle("within", Boolean(view?.within_tolerance));
    card.classList.toggle("wrist", Boolean(view?.wrist));
    write(card, "h2", `${camera}: ${stateText(view)}`);
    write(card, ".turn", turnText(view));
    write(card, ".concern", view?.concern ?? "");
    write(card, ".advice", view?.advice ?? message);
  }
  holder.hidden = cards.size === 0;
}

// The three panels come as one picture, so that they are of the same frame.
async function refreshCard([camera, card]) {
  const canvases = card.querySelectorAll("canvas");
  try {
    const strip = await createImageBitmap(await (await ask(`views/${encodeURIComponent(camera)}.png`)).blob());
    canvases.forEach((canvas, index) => {
      [canvas.width, canvas.height] = [strip.width / canvases.length, strip.height];
      canvas.getContext("2d").drawImage(strip, -index * canvas.width, 0);
    });
    strip.close();
    card.classList.remove("missing");
  } catch {
    card.classList.add("missing");
  }
}

export const refreshPanels = () => Promise.all([...cards].map(refreshCard));
