// The task, and how its latest episodes ended.

import { element, write } from "./text.js";

const MARKS = new Map([
  [true, { level: "ok", sign: "✓", word: "succeeded" }],
  [false, { level: "error", sign: "✗", word: "failed" }],
  [null, { level: "stale", sign: "?", word: "ended" }],
]);

function chip({ episode, success, total_reward: totalReward }, metric) {
  const { level, sign, word } = MARKS.get(success);
  const item = document.createElement("li");
  item.dataset.level = level;
  item.textContent = metric === "return" && totalReward !== null ? `${sign} ${totalReward.toFixed(0)}` : sign;
  item.title = item.ariaLabel = `Episode ${episode} ${word}`;
  return item;
}

export function showTask({ name, metric, episodes }, camera) {
  write("task-name", name ? `Task: ${name}` : "Task");
  const judged = episodes.filter(({ success }) => success !== null);
  const good = judged.filter(({ success }) => success).length;
  const word = metric === "return" ? "earned at least half of the return in training" : "succeeded";
  let summary = `${good} of the last ${judged.length} episodes ${word}.`;
  if (!judged.length) summary = episodes.length ? "The model has no score to compare with." : "No episode has ended yet.";
  if (!episodes.length && !camera?.simulated) summary = "Results are not known: nothing here sees whether a job succeeds.";
  write("task-summary", summary);
  const list = element("results");
  if (list.shown === JSON.stringify(episodes)) return;
  list.shown = JSON.stringify(episodes);
  list.replaceChildren(...episodes.map((episode) => chip(episode, metric)));
}
