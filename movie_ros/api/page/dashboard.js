// Asks the status node for its state, and shows it.

import { followAdaptation, refuseControls } from "./controls.js";
import { refreshPanels, showCorrectors } from "./correctors.js";
import { endOutcome, followOutcome } from "./outcome.js";
import { plot } from "./plot.js";
import { ask, keepToken, read, repeat, tokenComplaint, TokenNeeded } from "./service.js";
import { followCamera } from "./shifter.js";
import { showTask } from "./task.js";
import { element, fill, write } from "./text.js";

const STALE_AFTER_MS = 2000;
const KEPT_S = 600;
const KEPT_EVENTS = 50;
// The least that an axis spans, so that a healthy robot's noise is a flat line.
const LEAST_LOSS = 6;
const LEAST_SHIFT_PX = 10;

let past = { instance: null, samples: [], events: [] };
let heardAtMs = null;

function showVerdict({ level, headline, reason }) {
  element("verdict").dataset.level = level;
  write("headline", headline);
  write("reason", reason);
  document.title = `${headline} · movie_ros`;
}

function showNodes({ verdict, checkups, task, camera, policy, adaptation, correctors }) {
  showVerdict(verdict);
  showCorrectors(checkups, correctors);
  write("camera-caption", correctors.some((view) => view.before_model) ? "After the corrector" : "The camera now");
  // Correctors alone serve someone else's policy, of which we know nothing.
  const withoutModel = !element("correctors").hidden && !checkups.some(({ node }) => node === "policy");
  document.body.classList.toggle("without-model", withoutModel);
  fill("nodes", checkups.map(({ node, level, message }) => ({ level, cells: [node, message] })));
  const facts = [
    adaptation && `method ${adaptation.method}`,
    policy && `weights version ${policy.applied_version}`,
    policy && `${policy.backend} on ${policy.device}`,
  ];
  write("summary", facts.filter(Boolean).join(" · "));
  showTask(task, camera);
  followAdaptation(adaptation);
}

function showPlots({ policy, adaptation }, nowS) {
  // Only `live` measures its loss against training; another method's has no usual size.
  const relative = (adaptation?.method ?? "live") === "live";
  const meaning = relative ? "1 is as in training, and above 5 the robot is lost" : "in this method's own units";
  write("loss-note", `How far off the model's predictions are: ${meaning}. A gap: not being measured.`);
  const plots = {
    loss: { fields: ["loss"], leastTop: relative ? LEAST_LOSS : 0 },
    moved: { fields: ["view_shift_px"], leastTop: LEAST_SHIFT_PX },
    latency: { fields: ["step_p50_ms", "step_p99_ms"], limit: policy?.period_ms },
  };
  for (const [id, options] of Object.entries(plots)) {
    plot(element(id), past.samples, nowS, options);
    write(`${id}-now`, options.fields.map((field) => past.samples.at(-1)?.[field]?.toPrecision(3) ?? "–").join(" / "));
  }
}

async function refreshPast(nodes) {
  const instance = nodes.status?.instance;
  if (instance !== past.instance) past = { instance, samples: [], events: [] };
  const news = await read(`adaptation/history?after_s=${past.samples.at(-1)?.uptime_s ?? -1}`);
  past.samples = [...past.samples, ...news.samples].filter((sample) => sample.uptime_s > news.uptime_s - KEPT_S);
  past.events = [...news.events.reverse(), ...past.events].slice(0, KEPT_EVENTS);
  showPlots(nodes, news.uptime_s);
  const time = (event) => new Date(1000 * event.unix_s).toLocaleTimeString();
  fill("events", past.events.map((event) => ({ level: event.level, cells: [time(event), event.node, event.message] })));
}

async function refresh() {
  const askedAtMs = performance.now();
  try {
    const nodes = await read("nodes");
    heardAtMs = performance.now();
    if (!element("login").hidden) endOutcome();
    element("login").hidden = true;
    showNodes(nodes);
    followCamera(nodes.camera, askedAtMs);
    followOutcome(nodes, askedAtMs);
    await refreshPast(nodes);
  } catch (error) {
    if (!(error instanceof TokenNeeded)) return;
    element("login").hidden = false;
    write("login-note", tokenComplaint());
  }
}

function showFreshness() {
  const signedOut = !element("login").hidden;
  if (signedOut) {
    write("freshness", "Not signed in");
    showVerdict({ level: "stale", headline: "Enter the token to see the robot", reason: "It may be moving." });
  }
  if (heardAtMs === null) return;
  const ageMs = performance.now() - heardAtMs;
  const stale = ageMs > STALE_AFTER_MS;
  if (stale && !document.body.classList.contains("stale") && element("outcome").dataset.level === "ok") endOutcome();
  document.body.classList.toggle("stale", stale);
  if (signedOut) return;
  write("freshness", stale ? `Stale: no data for ${Math.round(ageMs / 1000)} s` : "Live");
  if (!stale) return;
  showVerdict({ level: "stale", headline: "The status node does not answer", reason: "The robot may still be moving." });
  refuseControls("The status node does not answer.");
}

async function refreshPicture(name) {
  if (heardAtMs === null || document.body.classList.contains("without-model")) return;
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

element("login").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(element("token").value);
});

setInterval(showFreshness, 250);
repeat(500, refresh);
repeat(200, () => refreshPicture("camera"));
repeat(200, () => refreshPicture("corrected"));
repeat(1000, () => refreshPicture("training"));
repeat(200, refreshPanels);
