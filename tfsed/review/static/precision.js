// A class's precision against its threshold, and writing a model with the chosen thresholds.
import { requestJson, showError } from "./client.js";
import { TEXT_COLOR, drawAxisLabel, fillRect, getElement, resetCanvas } from "./drawing.js";

const PLOT = { left: 36, top: 24, height: 120, marginRight: 8 };
const canvas = getElement("precision");
const slider = getElement("threshold");
const classSelect = getElement("precision-class");
const chosenThresholds = new Map();
let modelThresholds = new Map();
let points = [];

const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

export function setModelThresholds(pairs) {
  modelThresholds = new Map(pairs);
  showChosenThresholds();
}

/** Loads the curve of `label`, or of the class that is shown. */
export async function updatePrecision(label = classSelect.value) {
  classSelect.value = label;
  const nextPoints = await requestJson("GET", "precision", { query: { label } });
  if (classSelect.value !== label) return;
  points = nextPoints;
  slider.value = chosenThresholds.get(label) ?? modelThresholds.get(label) ?? 0;
  drawPrecision();
}

function drawPrecision() {
  if (!points.length) return;
  const context = resetCanvas(canvas, PLOT.top + PLOT.height + 20);
  const width = canvas.clientWidth - PLOT.left - PLOT.marginRight;
  const toX = (threshold) => PLOT.left + (threshold / points.at(-1).threshold) * width;
  const toY = (precision) => PLOT.top + (1 - precision) * PLOT.height;
  context.fillStyle = TEXT_COLOR;
  context.fillText("precision against threshold, with 95% interval", PLOT.left, 13);
  for (const precision of [0, 0.5, 1]) {
    fillRect(context, "#e3e7ed", PLOT.left, toY(precision), width, 1);
    drawAxisLabel(context, precision, PLOT.left, toY(precision));
  }
  context.textAlign = "center";
  for (const threshold of [0, 0.2, 0.4, 0.6, 0.8]) context.fillText(threshold, toX(threshold), toY(0) + 12);
  const measuredPoints = points.filter((point) => point.interval);
  context.beginPath();
  for (const { threshold, interval } of measuredPoints) context.lineTo(toX(threshold), toY(interval[1]));
  for (const { threshold, interval } of measuredPoints.toReversed()) context.lineTo(toX(threshold), toY(interval[0]));
  Object.assign(context, { fillStyle: "#2060c026" }).fill();
  context.beginPath();
  for (const { threshold, precision } of measuredPoints) context.lineTo(toX(threshold), toY(precision));
  Object.assign(context, { strokeStyle: "#2060c0", lineWidth: 2 }).stroke();
  const point = points[Math.round(slider.valueAsNumber * points.length)];
  fillRect(context, "#1c2330", toX(point.threshold), PLOT.top, 1, PLOT.height);
  getElement("precision-text").textContent = describePoint(point);
}

function describePoint(point) {
  const kept = `Threshold ${point.threshold.toFixed(2)} keeps ${point.detection_count} of ${points[0].detection_count} detections`;
  if (!point.interval) return `${kept}. None of them is reviewed yet.`;
  const unmeasuredCount = point.detection_count - point.covered_count;
  return [
    `${kept}, and ${point.correct_count} of the ${points[0].correct_count} that you accepted.`,
    `Precision: ${formatPercent(point.precision)} (${point.interval.map(formatPercent).join(" to ")}), from ${point.reviewed_count} reviewed.`,
    unmeasuredCount ? `This omits ${unmeasuredCount} with scores that you have not sampled; use the stratified order.` : "",
  ].join(" ");
}

function showChosenThresholds() {
  const changes = [...chosenThresholds].map(([label, threshold]) => `${label} ${threshold.toFixed(2)}`);
  const hint = modelThresholds.size ? "Move the slider to choose a class's threshold." : "To write a model, start tfsed review with --model.";
  getElement("model-note").textContent = changes.length ? `New thresholds: ${changes.join(", ")}` : hint;
  getElement("write-model").disabled = !changes.length;
}

slider.oninput = () => {
  if (modelThresholds.has(classSelect.value)) chosenThresholds.set(classSelect.value, slider.valueAsNumber);
  showChosenThresholds();
  drawPrecision();
};
classSelect.onchange = () => updatePrecision().catch(showError);
getElement("write-model").onclick = async () => {
  try {
    const { path } = await requestJson("POST", "model", { body: Object.fromEntries(chosenThresholds) });
    getElement("model-note").textContent = `Saved ${path}`;
  } catch (error) {
    getElement("model-note").textContent = `Not saved: ${error.message}`;
  }
};
canvas.closest("details").ontoggle = drawPrecision;
addEventListener("resize", drawPrecision);
