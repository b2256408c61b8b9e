// Whatever a node says goes into the page as text, never as markup.

const LEVELS = { ok: "ok", warn: "warning", error: "error", stale: "silent" };

export const element = (id) => document.getElementById(id);

// A changed text alone is written, or a screen reader would repeat it and a selection would be lost.
export function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

export function fill(id, rows) {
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
