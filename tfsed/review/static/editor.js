// The spectrogram of one event: playback, and dragging of its onset and offset.
import {
  AXIS_HEIGHT, TEXT_COLOR, clamp, decodeBase64, drawSpectrogram, drawTimeAxis, fillRect, getElement,
  renderSpectrogram, resetCanvas,
} from "./drawing.js";

const MARGIN_LEFT = 52;
const MIN_DURATION_S = 0.01;
const GRAB_DISTANCE = { mouse: 12, pen: 16, touch: 28 }; // In pixels.
const EDGES = ["onset", "offset"];
const canvas = getElement("spectrogram");
const cursor = getElement("cursor");
const player = getElement("player");

let media, image, placeholder, draggedEdge, cursorFrame;
let span = { onset: 0, offset: 0 };

const getPlotWidth = () => canvas.clientWidth - MARGIN_LEFT;
const timeToX = (time) => MARGIN_LEFT + ((time - media.start_s) / media.duration_s) * getPlotWidth();
const xToTime = (x) => media.start_s + clamp((x - MARGIN_LEFT) / getPlotWidth(), 0, 1) * media.duration_s;

export const getSpan = () => ({ ...span });

export function setSpan({ onset, offset }) {
  span = { onset, offset };
  for (const edge of EDGES) getElement(edge).value = span[edge].toFixed(2);
  drawEditor();
}

/** Shows an excerpt from the server or, if `nextMedia` is null, only `text`. */
export function setMedia(nextMedia, text = "") {
  media = nextMedia;
  placeholder = text;
  player.pause();
  URL.revokeObjectURL(player.src);
  if (media) {
    image = renderSpectrogram(decodeBase64(media.loudness), media.row_count);
    player.src = URL.createObjectURL(new Blob([decodeBase64(media.wav)], { type: "audio/wav" }));
  }
  drawEditor();
}

/** Plays from `time` in the recording. A browser refuses before the first click or key, which is no error. */
export function startPlayback(time = media?.start_s) {
  if (!media) return;
  player.currentTime = time - media.start_s;
  player.play().catch(() => {});
}

export const togglePlayback = () => (player.paused ? startPlayback() : player.pause());

function drawEditor() {
  const height = clamp(Math.min(canvas.clientWidth * 0.5, innerHeight * 0.45), 150, 380);
  const context = resetCanvas(canvas, height + AXIS_HEIGHT);
  const width = getPlotWidth();
  fillRect(context, media ? "#000004" : "#f3f5f8", MARGIN_LEFT, 0, width, height);
  if (!media) {
    Object.assign(context, { fillStyle: TEXT_COLOR, textAlign: "center" });
    context.fillText(placeholder ?? "", MARGIN_LEFT + width / 2, height / 2);
    return;
  }
  const imageWidth = (width * image.width * media.column_s) / media.duration_s;
  drawSpectrogram(context, image, { left: MARGIN_LEFT, top: 0, width: imageWidth, height }, media.frequency_ticks);
  drawTimeAxis(context, { left: MARGIN_LEFT, top: height, width }, { start: media.start_s, span: media.duration_s });
  const [left, right] = EDGES.map((edge) => clamp(timeToX(span[edge]), MARGIN_LEFT + 1, MARGIN_LEFT + width - 1));
  fillRect(context, "#0007", MARGIN_LEFT, 0, left - MARGIN_LEFT, height);
  fillRect(context, "#0007", right, 0, MARGIN_LEFT + width - right, height);
  for (const x of [left, right]) {
    fillRect(context, "#fff", x - 1, 0, 2, height);
    fillRect(context, "#fff", x - 4, height / 2 - 14, 8, 28);
  }
}

function moveEdge(edge, time) {
  const limits = edge === "onset" ? [0, Math.max(span.offset - MIN_DURATION_S, 0)] : [span.onset + MIN_DURATION_S, Infinity];
  setSpan({ ...span, [edge]: Number.isFinite(time) ? clamp(time, ...limits) : span[edge] });
}

function findEdgeAt({ offsetX, pointerType }) {
  if (!media) return undefined;
  const getDistance = (edge) => Math.abs(Math.min(timeToX(span[edge]), canvas.clientWidth) - offsetX);
  const edge = getDistance("onset") < getDistance("offset") ? "onset" : "offset";
  return getDistance(edge) <= (GRAB_DISTANCE[pointerType] ?? GRAB_DISTANCE.mouse) ? edge : undefined;
}

canvas.onpointerdown = (pointer) => {
  draggedEdge = findEdgeAt(pointer);
  canvas.setPointerCapture(pointer.pointerId);
};
canvas.onpointermove = (pointer) => {
  if (draggedEdge) moveEdge(draggedEdge, xToTime(pointer.offsetX));
  canvas.style.cursor = draggedEdge || findEdgeAt(pointer) ? "ew-resize" : "pointer";
};
canvas.onpointerup = (pointer) => {
  if (media && !draggedEdge) startPlayback(xToTime(pointer.offsetX));
  draggedEdge = undefined;
};
canvas.onpointercancel = () => (draggedEdge = undefined);
for (const edge of EDGES) getElement(edge).onchange = () => moveEdge(edge, getElement(edge).valueAsNumber);
player.onplay = function animateCursor() {
  cursor.hidden = player.paused;
  if (player.paused) return;
  cursor.style.transform = `translateX(${timeToX(media.start_s + player.currentTime)}px)`;
  cancelAnimationFrame(cursorFrame);
  cursorFrame = requestAnimationFrame(animateCursor);
};
addEventListener("resize", drawEditor);
