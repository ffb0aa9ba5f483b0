// page.py puts drawing.js before this file, in one module.
// Each column of a recording is a run of bytes: the spectrogram's rows, each class's score, and the bands used.
const { labels, rowCount, paddingS, recordings } = JSON.parse(getElement("content").textContent);
const overview = getElement("overview");
const detail = getElement("detail");
const player = getElement("player");
const STRIDE = rowCount + labels.length + 1;
const MARGIN_LEFT = 110;
const SPECTROGRAM_HEIGHT = 192;
const TRACK_HEIGHT = 22;
const BANDS_HEIGHT = 44;
const OVERVIEW_HEIGHT = 44;
const MAX_EMPTY_TRACKS = 12;
const ROWS_PER_PAGE = 100;
const INITIAL_SPAN_S = 60;

let plotWidth, recording, columns, duration, trackLabels, selectedEvent, overviewImage, viewColumns, viewImage, drag;
let view = { start: 0, span: 1 };
let firstRowIndex = 0;

const getColor = (label, alpha = 1) => `hsl(${(labels.indexOf(label) * 137.5 + 210) % 360} 70% 42% / ${alpha})`;
const timeToX = (time, { start, span } = view) => MARGIN_LEFT + ((time - start) / span) * plotWidth;
const xToTime = (x, { start, span } = view) => start + ((x - MARGIN_LEFT) / plotWidth) * span;
const getFullView = () => ({ start: 0, span: duration });
const getViewCenter = () => view.start + view.span / 2;
const getPlotBox = (top, height) => ({ left: MARGIN_LEFT, top, width: plotWidth, height });

/** Returns one column per pixel: the maximum of the columns that it covers, and the mean of their bands. */
function poolColumns({ start, span }) {
  const pixels = new Uint8Array(plotWidth * STRIDE);
  const xToColumn = (x) => Math.floor((start + (x / plotWidth) * span) / recording.columnS);
  for (let x = 0; x < plotWidth; x++) {
    const first = xToColumn(x);
    const end = Math.min(Math.max(xToColumn(x + 1), first + 1), columns.length / STRIDE);
    let bandSum = 0;
    for (let column = first; column < end; column++) {
      for (let index = 0; index < STRIDE - 1; index++) {
        pixels[x * STRIDE + index] = Math.max(pixels[x * STRIDE + index], columns[column * STRIDE + index]);
      }
      bandSum += columns[(column + 1) * STRIDE - 1];
    }
    pixels[(x + 1) * STRIDE - 1] = bandSum / (end - first);
  }
  return pixels;
}

function drawBars(context, index, color, bottom, height) {
  for (let x = 0; x < plotWidth; x++) {
    const value = viewColumns[x * STRIDE + index];
    if (value) fillRect(context, color, MARGIN_LEFT + x, bottom, 1, (-height * value) / 255);
  }
}

function drawOverview() {
  const context = resetCanvas(overview, OVERVIEW_HEIGHT);
  drawSpectrogram(context, overviewImage, getPlotBox(0, OVERVIEW_HEIGHT - 10));
  drawAxisLabel(context, "whole recording", MARGIN_LEFT, OVERVIEW_HEIGHT / 2);
  for (const event of recording.events) {
    const [left, right] = [event.onset, event.offset].map((time) => timeToX(time, getFullView()));
    fillRect(context, getColor(event.label), left, OVERVIEW_HEIGHT - 9, Math.max(right - left, 1.5), 8);
  }
  const [left, right] = [view.start, view.start + view.span].map((time) => timeToX(time, getFullView()));
  Object.assign(context, { strokeStyle: CURSOR_COLOR, lineWidth: 2 });
  context.strokeRect(left + 1, 1, right - left - 2, OVERVIEW_HEIGHT - 2);
}

function drawDetail() {
  const bottom = SPECTROGRAM_HEIGHT + trackLabels.length * TRACK_HEIGHT + BANDS_HEIGHT;
  const context = resetCanvas(detail, bottom + AXIS_HEIGHT);
  drawSpectrogram(context, viewImage, getPlotBox(0, SPECTROGRAM_HEIGHT), recording.ticks);
  trackLabels.forEach((label, track) => {
    const baseline = SPECTROGRAM_HEIGHT + (track + 1) * TRACK_HEIGHT;
    fillRect(context, "#e3e7ed", MARGIN_LEFT, baseline - 1, plotWidth, 1);
    drawAxisLabel(context, label, MARGIN_LEFT, baseline - TRACK_HEIGHT / 2, getColor(label));
    drawBars(context, rowCount + labels.indexOf(label), getColor(label, 0.45), baseline - 1, TRACK_HEIGHT - 4);
  });
  for (const event of recording.events) {
    if (event.offset < view.start || event.onset > view.start + view.span) continue;
    const left = Math.max(timeToX(event.onset), MARGIN_LEFT);
    const top = SPECTROGRAM_HEIGHT + trackLabels.indexOf(event.label) * TRACK_HEIGHT + 2;
    Object.assign(context, { strokeStyle: event === selectedEvent ? "#000" : getColor(event.label), lineWidth: 2 });
    context.strokeRect(left, top, timeToX(event.offset) - left, TRACK_HEIGHT - 3);
  }
  drawAxisLabel(context, `bands, 0 to ${recording.maxBands}`, MARGIN_LEFT, bottom - BANDS_HEIGHT / 2);
  drawBars(context, STRIDE - 1, "#8793a5", bottom, BANDS_HEIGHT - 6);
  drawTimeAxis(context, getPlotBox(bottom), view);
  const cursorX = player.paused ? 0 : timeToX(Math.max(selectedEvent.onset - paddingS, 0) + player.currentTime);
  if (cursorX >= MARGIN_LEFT) fillRect(context, CURSOR_COLOR, cursorX, 0, 2, bottom);
}

function setView(center, span) {
  span = clamp(span, 0.5, duration);
  view = { start: clamp(center - span / 2, 0, duration - span), span };
  viewColumns = poolColumns(view);
  viewImage = renderSpectrogram(viewColumns, rowCount, STRIDE);
  drawOverview();
  drawDetail();
}

function zoomView(factor, anchor = getViewCenter()) {
  setView(anchor + (getViewCenter() - anchor) * factor, view.span * factor);
}

function playEvent(event) {
  selectedEvent = event;
  const status = getElement("status");
  const description = `${event.label} at ${formatTime(event.onset)}, score ${event.score.toFixed(2)}`;
  status.textContent = event.audio ? description : `${description}. Its audio did not fit in this page.`;
  player.pause();
  if (event.audio) {
    player.src = `data:audio/mpeg;base64,${event.audio}`;
    player.play().catch((error) => {
      if (error.name !== "AbortError") status.textContent = error.message;
    });
  }
  drawDetail();
}

function listEvents(firstIndex = 0) {
  const direction = { time: 0, high: -1, low: 1 }[getElement("order").value];
  const events = recording.events
    .filter((event) => [event.label, ""].includes(getElement("class").value))
    .sort((a, b) => direction * (a.score - b.score) || a.onset - b.onset);
  firstRowIndex = firstIndex;
  const visibleEvents = events.slice(firstIndex, firstIndex + ROWS_PER_PAGE);
  const range = `${firstIndex + 1} to ${firstIndex + visibleEvents.length} of ${events.length}`;
  getElement("range").textContent = visibleEvents.length ? range : "No events";
  getElement("previous").disabled = !firstIndex;
  getElement("next").disabled = firstIndex + ROWS_PER_PAGE >= events.length;
  getElement("events").replaceChildren();
  for (const event of visibleEvents) {
    const row = getElement("events").insertRow();
    const length = event.offset - event.onset;
    row.insertCell().append(Object.assign(document.createElement("button"), { textContent: event.audio ? "Play" : "Show" }));
    for (const text of [event.label, formatTime(event.onset), length.toFixed(2), event.score.toFixed(2)]) {
      row.insertCell().textContent = text;
    }
    row.onclick = () => {
      document.querySelector(".selected")?.classList.remove("selected");
      row.classList.add("selected");
      setView(event.onset + length / 2, Math.max(Math.min(view.span, INITIAL_SPAN_S), 1.5 * length));
      playEvent(event);
    };
  }
}

async function openRecording(nextRecording) {
  const stream = new Blob([decodeBase64(nextRecording.columns)]).stream().pipeThrough(new DecompressionStream("deflate"));
  columns = new Uint8Array(await new Response(stream).arrayBuffer());
  recording = nextRecording;
  player.pause();
  duration = (columns.length / STRIDE) * recording.columnS;
  const detectedLabels = new Set(recording.events.map((event) => event.label));
  trackLabels = labels.filter((label) => labels.length <= MAX_EMPTY_TRACKS || detectedLabels.has(label));
  getElement("summary").textContent = `${formatTime(duration, 0)} long, ${recording.meanBands.toFixed(2)} bands a frame on average`;
  listEvents();
  view = { start: 0, span: INITIAL_SPAN_S };
  resizePlots();
}

function resizePlots() {
  plotWidth = Math.max(1, detail.clientWidth - MARGIN_LEFT); // Stored, as a scroll bar may appear between redraws.
  overviewImage = renderSpectrogram(poolColumns(getFullView()), rowCount, STRIDE);
  zoomView(1);
}

function findEventAt({ offsetX, offsetY }) {
  const label = trackLabels[Math.floor((offsetY - SPECTROGRAM_HEIGHT) / TRACK_HEIGHT)]; // Outside the tracks, any class matches.
  const getDistance = (event) => Math.max(timeToX(event.onset) - offsetX, offsetX - timeToX(event.offset));
  const candidates = recording.events.filter((event) => getDistance(event) < 4 && (label ?? event.label) === event.label);
  return candidates.sort((a, b) => getDistance(a) - getDistance(b))[0];
}

detail.onpointerdown = (pointer) => {
  drag = { x: pointer.offsetX, center: getViewCenter(), hasMoved: false };
  detail.setPointerCapture(pointer.pointerId);
};
detail.onpointermove = (pointer) => {
  if (!drag || !pointer.buttons) return;
  drag.hasMoved ||= Math.abs(pointer.offsetX - drag.x) > 4;
  if (drag.hasMoved) setView(drag.center + xToTime(drag.x) - xToTime(pointer.offsetX), view.span);
};
detail.onclick = (pointer) => {
  const event = !drag?.hasMoved && findEventAt(pointer);
  if (event) playEvent(event);
};
detail.onwheel = (wheel) => {
  if (!wheel.ctrlKey) return;
  wheel.preventDefault();
  zoomView(wheel.deltaY > 0 ? 1.25 : 0.8, xToTime(wheel.offsetX));
};
overview.onpointerdown = overview.onpointermove = (pointer) => {
  if (pointer.buttons) setView(xToTime(pointer.offsetX, getFullView()), view.span);
};
player.onplay = function animateCursor() {
  drawDetail();
  if (!player.paused) requestAnimationFrame(animateCursor);
};
getElement("zoom-in").onclick = () => zoomView(0.5);
getElement("zoom-out").onclick = () => zoomView(2);
getElement("zoom-reset").onclick = () => setView(0, duration);
getElement("previous").onclick = () => listEvents(firstRowIndex - ROWS_PER_PAGE);
getElement("next").onclick = () => listEvents(firstRowIndex + ROWS_PER_PAGE);
getElement("class").onchange = getElement("order").onchange = () => listEvents();
getElement("recording").onchange = () => openRecording(recordings[getElement("recording").selectedIndex]);

for (const label of labels) getElement("class").add(new Option(label, label));
for (const { name, events } of recordings) {
  getElement("recording").add(new Option(`${name} (${events.length} event${events.length === 1 ? "" : "s"})`));
}
await openRecording(recordings[0]);
new ResizeObserver(resizePlots).observe(getElement("summary").parentElement);
