// Canvas drawing that the report and the review page share. A box is { left, top, width, height } in CSS pixels.
export const TEXT_COLOR = "#566070";
export const CURSOR_COLOR = "#19c3ff";
export const AXIS_HEIGHT = 22;
const COLORMAP = [[0, 0, 4], [80, 18, 123], [182, 54, 121], [251, 136, 97], [252, 253, 191], [252, 253, 191]];
const TICK_INTERVALS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200];

export const getElement = (id) => document.getElementById(id);
export const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

export function decodeBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes;
}

/** Formats seconds as [h:]mm:ss, with `digits` decimals. */
export function formatTime(seconds, digits = 2) {
  const milliseconds = Math.round(seconds * 10 ** digits) * 10 ** (3 - digits);
  const hours = Math.floor(milliseconds / 3_600_000);
  return (hours ? `${hours}:` : "") + new Date(milliseconds).toISOString().slice(14, digits ? 20 + digits : 19);
}

/** Clears and resizes a canvas, and returns a context that draws in CSS pixels. */
export function resetCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
}

export function fillRect(context, color, left, top, width, height) {
  context.fillStyle = color;
  context.fillRect(left, top, width, height);
}

/** Draws text that ends just left of x = `right`. */
export function drawAxisLabel(context, text, right, y, color = TEXT_COLOR) {
  Object.assign(context, { fillStyle: color, textAlign: "right" });
  context.fillText(text, right - 8, y, right - 10);
}

/** Returns an image of `columns`, in which each run of `stride` bytes starts with `rowCount` loudness values. */
export function renderSpectrogram(columns, rowCount, stride = rowCount) {
  const image = new ImageData(columns.length / stride, rowCount);
  for (let x = 0; x < image.width; x++) {
    for (let row = 0; row < rowCount; row++) {
      const position = (columns[x * stride + row] / 255) * (COLORMAP.length - 2);
      const low = COLORMAP[Math.floor(position)];
      const high = COLORMAP[Math.floor(position) + 1];
      const index = 4 * ((rowCount - 1 - row) * image.width + x);
      for (let channel = 0; channel < 3; channel++) {
        image.data[index + channel] = low[channel] + (high[channel] - low[channel]) * (position % 1);
      }
      image.data[index + 3] = 255;
    }
  }
  const canvas = new OffscreenCanvas(image.width, rowCount);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Draws an image from `renderSpectrogram` in a box, with `ticks` ([height from 0 to 1, kHz]) to its left. */
export function drawSpectrogram(context, image, { left, top, width, height }, ticks = []) {
  context.drawImage(image, left, top, width, height);
  for (const [position, text] of ticks) drawAxisLabel(context, `${text} kHz`, left, top + height * (1 - position));
}

/** Draws the time axis of `span` seconds from `start`, along the top edge of a box. */
export function drawTimeAxis(context, { left, top, width }, { start, span }) {
  const interval = TICK_INTERVALS_S.find((seconds) => (seconds / span) * width > 80) ?? span / 4;
  context.textAlign = "left";
  for (let tick = Math.ceil(start / interval); ; tick++) {
    const x = ((tick * interval - start) / span) * width;
    if (!(x < width - 45)) return;
    fillRect(context, TEXT_COLOR, left + x, top, 1, 14);
    context.fillText(formatTime(tick * interval, interval < 1 ? 1 : 0), left + x + 4, top + AXIS_HEIGHT / 2);
  }
}
