// Whatever a node says goes into the page as text, never as markup.

import { plot } from "./plot.js";
import { ask, post, read, repeat, TokenNeeded } from "./service.js";
import { followCamera } from "./shifter.js";

const STALE_AFTER_MS = 2000;
const KEPT_S = 600;
const KEPT_EVENTS = 50;
const PLOTS = { loss: ["loss"], moved: ["view_shift_px"], latency: ["step_p50_ms", "step_p99_ms"] };
const LEVELS = { ok: "ok", warn: "warning", error: "error", stale: "silent" };

const element = (id) => document.getElementById(id);
const buttons = [...element("controls").children];
let past = { instance: null, samples: [], events: [] };
let heardAtMs = null;
let controlling = false;

// A changed text alone is written, or a screen reader would repeat it and a selection would be lost.
function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function fill(id, rows) {
  const table = element(id);
  if (table.shown === JSON.stringify(rows)) return;
  table.shown = JSON.stringify(rows);
  table.replaceChildren();
  for (const { level, cells } of rows) {
    const row = table.insertRow();
    row.dataset.level = level;
    for (const text of [...cells.slice(0, -1), LEVELS[level], cells.at(-1)]) row.insertCell().textContent = text;
    row.cells[cells.length - 1].className = "level";
  }
}

function showVerdict({ level, headline, reason }) {
  element("verdict").dataset.level = level;
  write("headline", headline);
  write("reason", reason);
  document.title = `${headline} · movie_ros`;
}

function showOutcome({ success, message }) {
  element("outcome").dataset.level = success ? "ok" : "error";
  write("outcome", message);
}

function showNodes({ verdict, checkups, camera, policy, adaptation }) {
  showVerdict(verdict);
  fill("nodes", checkups.map(({ node, level, message }) => ({ level, cells: [node, message] })));
  const facts = [
    adaptation && `method ${adaptation.method}`,
    policy && `weights version ${policy.applied_version}`,
    policy && `${policy.backend} on ${policy.device}`,
  ];
  write("summary", facts.filter(Boolean).join(" · "));
  const idle = adaptation?.state === "frozen" ? "freeze" : "resume";
  for (const button of buttons) button.disabled = controlling || !adaptation || button.dataset.control === idle;
  followCamera(camera, showOutcome);
}

async function refreshPast(instance) {
  if (instance !== past.instance) past = { instance, samples: [], events: [] };
  const news = await read(`adaptation/history?after_s=${past.samples.at(-1)?.uptime_s ?? -1}`);
  past.samples = [...past.samples, ...news.samples].filter((sample) => sample.uptime_s > news.uptime_s - KEPT_S);
  past.events = [...news.events.reverse(), ...past.events].slice(0, KEPT_EVENTS);
  for (const [id, fields] of Object.entries(PLOTS)) {
    plot(element(id), past.samples, fields, news.uptime_s);
    write(`${id}-now`, fields.map((field) => past.samples.at(-1)?.[field]?.toPrecision(3) ?? "–").join(" / "));
  }
  const time = (event) => new Date(1000 * event.unix_s).toLocaleTimeString();
  fill("events", past.events.map((event) => ({ level: event.level, cells: [time(event), event.node, event.message] })));
}

async function refresh() {
  try {
    const nodes = await read("nodes");
    heardAtMs = performance.now();
    element("login").hidden = true;
    showNodes(nodes);
    await refreshPast(nodes.status?.instance);
  } catch (error) {
    if (!(error instanceof TokenNeeded)) return;
    element("login").hidden = false;
    write("login-note", sessionStorage.getItem("token") ? "That is not the token." : "");
  }
}

function showFreshness() {
  if (heardAtMs === null) return;
  const ageMs = performance.now() - heardAtMs;
  const stale = ageMs > STALE_AFTER_MS;
  document.body.classList.toggle("stale", stale);
  write("freshness", stale ? `Stale: no data for ${Math.round(ageMs / 1000)} s` : "Live");
  if (!stale) return;
  showVerdict({ level: "stale", headline: "The status node does not answer", reason: "The robot may still be moving." });
  for (const button of buttons) button.disabled = true;
}

async function refreshPicture(name) {
  const canvas = element(name);
  let missing = false;
  try {
    const picture = await createImageBitmap(await (await ask(`pictures/${name}.png`)).blob());
    [canvas.width, canvas.height] = [picture.width, picture.height];
    canvas.getContext("2d").drawImage(picture, 0, 0);
    picture.close();
  } catch {
    missing = true;
  }
  canvas.parentElement.classList.toggle("missing", missing);
}

for (const button of buttons) {
  button.addEventListener("click", async () => {
    if (button.dataset.confirm && !confirm(button.dataset.confirm)) return;
    controlling = true;
    for (const other of buttons) other.disabled = true;
    write("outcome", "…");
    showOutcome(await post(`adaptation/${button.dataset.control}`));
    controlling = false;
  });
}

element("login").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header cannot hold other characters, and no token has any.
  sessionStorage.setItem("token", element("token").value.trim().replace(/[^!-~]/g, "?"));
});

setInterval(showFreshness, 250);
repeat(500, refresh);
repeat(200, () => refreshPicture("camera"));
repeat(200, () => refreshPicture("corrected"));
repeat(3000, () => refreshPicture("training"));
