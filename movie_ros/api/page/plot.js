// One time plot, marked with swaps, rollbacks and the verdict's warnings.

const MARGIN_PX = { left: 40, right: 8, top: 8, bottom: 22 };
const SPANS_S = [60, 120, 300, 600];
const GAP_S = 2; // samples further apart are not joined

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 10].find((step) => step * unit >= value);
}

// The axis reaches at least to `leastTop`, and to `limit`, which is drawn as a dashed line.
export function plot(canvas, samples, nowS, { fields, leastTop = 0, limit }) {
  const { width, height } = canvas.getBoundingClientRect();
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);

  const spanS = SPANS_S.find((span) => span >= nowS - (samples[0]?.uptime_s ?? nowS)) ?? SPANS_S.at(-1);
  const values = samples.flatMap((sample) => fields.map((field) => sample[field] ?? 0));
  const top = roundedUp(Math.max(...values, leastTop, 1.1 * (limit ?? 0)) || 1);
  const floorPx = height - MARGIN_PX.bottom;
  const x = (uptimeS) => width - MARGIN_PX.right - ((nowS - uptimeS) / spanS) * (width - MARGIN_PX.left - MARGIN_PX.right);
  const y = (value) => floorPx - (value / top) * (floorPx - MARGIN_PX.top);

  samples.forEach(({ level, uptime_s: uptimeS }, at) => {
    if (level !== "warn" && level !== "error") return;
    const leftPx = Math.floor(x(uptimeS));
    const rightPx = Math.ceil(x(Math.min(samples[at + 1]?.uptime_s ?? nowS, uptimeS + GAP_S)));
    pen.fillStyle = colour(`${level}-tint`);
    pen.fillRect(leftPx, MARGIN_PX.top, rightPx - leftPx, floorPx - MARGIN_PX.top);
  });

  pen.font = "11px system-ui";
  pen.textAlign = "right";
  for (const value of [0, top / 2, top]) {
    pen.fillStyle = colour("rule");
    pen.fillRect(MARGIN_PX.left, y(value), x(nowS) - MARGIN_PX.left, 1);
    pen.fillStyle = colour("faint");
    pen.fillText(Number(value.toPrecision(2)), MARGIN_PX.left - 5, y(value) + 4);
  }
  pen.fillText("now", x(nowS), height - 2);
  pen.textAlign = "left";
  pen.fillText(`${spanS / 60} min ago`, MARGIN_PX.left, height - 2);

  const known = {};
  const changed = (sample, field) => {
    const before = known[field];
    known[field] = sample[field] ?? before;
    return before === undefined ? 0 : known[field] - before;
  };
  pen.textAlign = "center";
  for (const sample of samples) {
    pen.fillStyle = colour("ok");
    if (changed(sample, "applied_version")) pen.fillText("▲", x(sample.uptime_s), floorPx + 9);
    pen.fillStyle = colour("error");
    if (changed(sample, "rollbacks") > 0) pen.fillRect(x(sample.uptime_s), MARGIN_PX.top, 1.5, floorPx - MARGIN_PX.top);
  }

  if (limit) {
    pen.strokeStyle = colour("error");
    pen.setLineDash([4, 4]);
    pen.beginPath();
    pen.moveTo(MARGIN_PX.left, y(limit));
    pen.lineTo(x(nowS), y(limit));
    pen.stroke();
    pen.setLineDash([]);
  }

  pen.strokeStyle = colour("line");
  pen.lineWidth = 1.6;
  fields.forEach((field, index) => {
    pen.globalAlpha = index ? 0.45 : 1;
    pen.beginPath();
    samples.forEach((sample, at) => {
      if (sample[field] === null) return;
      const before = samples[at - 1];
      const joined = before && before[field] !== null && sample.uptime_s - before.uptime_s < GAP_S;
      pen[joined ? "lineTo" : "moveTo"](x(sample.uptime_s), y(sample[field]));
    });
    pen.stroke();
  });
}
