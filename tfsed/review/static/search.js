// Running a similarity search, and showing its progress.
import { requestJson } from "./client.js";
import { getElement } from "./drawing.js";

const POLL_INTERVAL_MS = 200;
let latestId;

/** Resolves to the search's id when its results are ready, or to undefined if it was closed or replaced. */
export async function runSearch(query, clip) {
  const { id } = await requestJson("POST", "searches", { query, body: clip });
  closeSearch();
  latestId = id;
  for (;;) {
    const job = await requestJson("GET", `searches/${id}`);
    if (id !== latestId) return undefined;
    if (job.error) throw new Error(job.error);
    const progress = `Searching for "${job.label}": ${job.finished_count} of ${job.recording_count} recordings`;
    getElement("search-status").textContent = job.is_done ? `Sounds like "${job.label}", most similar first` : progress;
    getElement("search-bar").hidden = false;
    if (job.is_done) return id;
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
  }
}

export function closeSearch() {
  if (latestId !== undefined) requestJson("DELETE", `searches/${latestId}`).catch(() => {});
  latestId = undefined;
  getElement("search-bar").hidden = true;
}
