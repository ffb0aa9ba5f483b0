// The review queue: showing an item, deciding on it, and undoing.
import { loadArchive, requestJson, sendRequest, showError, showMessage } from "./client.js";
import { formatTime, getElement } from "./drawing.js";
import { getSpan, setMedia, setSpan, startPlayback, togglePlayback } from "./editor.js";
import { addLabels, promptForLabel } from "./labels.js";
import { setModelThresholds, updatePrecision } from "./precision.js";
import { closeSearch, runSearch } from "./search.js";

const filters = getElement("filters");
const undoStack = [];
let mediaRequests = new Map(); // Promises by URL: the current item's and the next one's.
let item, searchId;
let pendingTask = Promise.resolve();

/** Runs tasks one at a time, in order, and shows their errors. */
function enqueue(task) {
  pendingTask = pendingTask.then(task).catch(showError);
}

const getFilterValues = () => Object.fromEntries([...new FormData(filters)].filter(([, value]) => value));
const getQueueQuery = () => (searchId === undefined ? getFilterValues() : { search: searchId });

function requestMedia(items) {
  const query = { context_s: getElement("context").value };
  const entries = items.map(({ index }) => {
    const key = `${index} ${query.context_s}`;
    return [key, mediaRequests.get(key) ?? requestJson("GET", `items/${index}/media`, { query }).catch((error) => error)];
  });
  mediaRequests = new Map(entries);
  return entries[0]?.[1];
}

async function showMedia(request) {
  const media = await request;
  const isError = media instanceof Error;
  setMedia(isError ? null : media, "No audio");
  if (isError) showError(media);
  else if (getElement("autoplay").checked) startPlayback();
}

function showItem(nextItem) {
  item = nextItem;
  getElement("item").hidden = !item;
  getElement("empty").hidden = Boolean(item);
  getElement("item").dataset.index = item?.index ?? "";
  for (const id of ["accept", "reject", "skip", "play", "similar", "relabel"]) getElement(id).disabled = !item;
  getElement("undo").disabled = !undoStack.length;
  if (!item) return;
  const { answer, label, name, onset, origin, score, site, time } = item;
  const clockTime = time.replace(/T([\d:]+)\.\d+/, " $1 UTC").replace("+00:00", "");
  getElement("label").textContent = answer?.label ?? label;
  getElement("score").textContent = `${origin === "search" ? "similarity" : "score"} ${score.toFixed(2)}`;
  getElement("verdict").textContent = answer?.verdict === "relabeled" ? `relabeled from ${label}` : (answer?.verdict ?? "");
  getElement("location").textContent = [site, clockTime, `${name} at ${formatTime(onset)}`].filter(Boolean).join(" · ");
  setSpan(answer ?? item);
}

/** Shows the first item after the position `after` in the queue, or `fixedItem` if it is given. */
async function showQueue(after = -1, fixedItem = undefined) {
  const { items, remaining, counts } = await requestJson("GET", "queue", { query: { ...getQueueQuery(), after } });
  const nextItems = fixedItem ? [fixedItem, ...items.slice(0, 1)] : items;
  if (nextItems.length) {
    const request = requestMedia(nextItems);
    await request; // The text and the spectrogram change together.
    showItem(nextItems[0]);
    await showMedia(request);
    updatePrecision(item.label).catch(showError);
  } else {
    showItem(undefined);
    setMedia(null);
    updatePrecision().catch(showError);
  }
  getElement("remaining").textContent = `${(remaining + (fixedItem ? 1 : 0)).toLocaleString("en")} left`;
  getElement("counts").textContent = Object.entries(counts).map(([verdict, count]) => `${count} ${verdict}`).join(", ");
}

/** Saves an answer and returns the item as stored. After a conflict, it shows the other decision. */
async function saveAnswer(target, answer) {
  const { index, position } = target;
  try {
    const saved = await requestJson("PUT", `items/${index}/decision`, { body: { answer, expected: target.answer } });
    return { ...saved, position };
  } catch (error) {
    if (error.status !== 409) throw new Error(`Not saved: ${error.message}`);
    await showQueue(position, { ...(await requestJson("GET", `items/${index}`)), position });
    throw new Error(`Not saved: ${error.message}. Decide again to replace that decision.`);
  }
}

/** A key that is pressed before the next item appears belongs to the previous one, and is dropped. */
function decide(verdict, label) {
  const target = item;
  const span = getSpan();
  getElement("undo").disabled = false; // An undo may follow before this is saved.
  enqueue(async () => {
    if (!target || target !== item) return;
    const saved = await saveAnswer(target, { verdict, label: label ?? target.answer?.label ?? target.label, ...span });
    item = saved;
    undoStack.push({ saved, previousAnswer: target.answer, queue: JSON.stringify(getQueueQuery()) });
    showMessage(`Saved: ${saved.answer.verdict}${saved.answer.verdict === "relabeled" ? " as" : ""} ${saved.answer.label}`);
    if (label) addLabels([saved.answer.label], relabel);
    await showQueue(saved.position);
  });
}

const relabel = (label) => label && decide("accepted", label);

async function undoDecision() {
  if (!undoStack.length) return;
  const { saved, previousAnswer, queue } = undoStack.at(-1);
  const position = queue === JSON.stringify(getQueueQuery()) ? saved.position : -1;
  const restored = await saveAnswer({ ...saved, position }, previousAnswer).catch((error) => {
    if (item?.index === saved.index) undoStack.pop(); // After a conflict, this entry can never apply.
    throw error;
  });
  undoStack.pop();
  showMessage(`Saved: undid "${saved.answer.verdict}"`);
  await showQueue(position, restored);
}

async function findSimilar(query, clip) {
  try {
    const id = await runSearch(query, clip);
    if (id !== undefined) enqueue(() => switchQueue(id));
  } catch (error) {
    closeSearch();
    if (searchId !== undefined) enqueue(() => switchQueue(undefined));
    enqueue(() => showError(error));
  }
}

function switchQueue(nextSearchId) {
  searchId = nextSearchId;
  if (searchId === undefined) closeSearch();
  showMessage("");
  return showQueue();
}

async function exportRavenTables() {
  const url = URL.createObjectURL(await (await sendRequest("GET", "raven")).blob());
  Object.assign(document.createElement("a"), { href: url, download: "raven.zip" }).click();
}

function handleKey(event) {
  const { target } = event;
  const isUndo = (event.ctrlKey || event.metaKey) && event.key === "z";
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const isTyping = target.matches("input:not([type=range], [type=checkbox], [type=file]), select, dialog *");
  const isKeyboardClick = event.key === " " && target.matches("button, summary, input");
  if (isTyping || isKeyboardClick || (hasModifier && !isUndo)) return;
  const key = isUndo ? "u" : event.key.toLowerCase();
  const button = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === key);
  if (!button) return;
  event.preventDefault();
  if (!event.repeat) button.click();
}

getElement("accept").onclick = () => decide("accepted");
getElement("reject").onclick = () => decide("rejected");
getElement("skip").onclick = () => (item.answer ? enqueue(() => showQueue(item?.position)) : decide("skipped"));
getElement("undo").onclick = () => enqueue(undoDecision);
getElement("play").onclick = togglePlayback;
getElement("relabel").onclick = async () => {
  const target = item;
  const label = await promptForLabel();
  if (target === item) relabel(label);
};
getElement("similar").onclick = () => findSimilar({ index: item.index, label: item.answer?.label ?? item.label, ...getSpan() });
getElement("search-close").onclick = () => enqueue(() => switchQueue(undefined));
getElement("example").onchange = async ({ target }) => {
  const [clip] = target.files;
  const label = clip && (await promptForLabel(clip.name.replace(/\.\w+$/, "")));
  target.value = "";
  if (label) findSimilar({ label }, clip);
};
getElement("export").onclick = () => exportRavenTables().catch(showError);
getElement("context").onchange = () => enqueue(() => item && showMedia(requestMedia([item])));
filters.onsubmit = (event) => event.preventDefault();
filters.onchange = () => {
  history.replaceState(null, "", `#${new URLSearchParams(getFilterValues())}`);
  enqueue(() => switchQueue(undefined));
};
addEventListener("keydown", handleKey);
// Focus leaves a control once it is used, so that the next key is a shortcut and not input.
addEventListener("change", ({ target }) => target.matches("select, [type=number], [type=checkbox]") && target.blur());
addEventListener("click", ({ target, detail }) => detail && target.closest("button, summary")?.blur());

enqueue(async () => {
  const archive = await loadArchive();
  getElement("archive-name").textContent = archive.name;
  getElement("decisions-path").textContent = archive.decisions_path;
  addLabels(archive.labels, relabel);
  setModelThresholds(archive.thresholds);
  for (const site of archive.sites) getElement("site").add(new Option(site, site));
  getElement("site").disabled = !archive.sites.length;
  for (const input of filters.querySelectorAll(".clock input")) input.disabled = !archive.has_times;
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    const control = filters.elements.namedItem(name);
    if (control) control.value = value;
  }
  await showQueue();
});
