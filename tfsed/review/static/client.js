// Requests to the server, and the status line.
import { getElement } from "./drawing.js";

let sessionId;

export function showMessage(text, isError = false) {
  getElement("message").textContent = text;
  getElement("message").classList.toggle("error", isError);
}

export const showError = (error) => showMessage(error.message, true);

/** Sends a request and returns the response. An error carries the HTTP `status`, if there was a response. */
export async function sendRequest(method, path, { query = {}, body } = {}) {
  const headers = sessionId ? { "X-Review-Session": sessionId } : {};
  const content = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, { method, headers, body: content }).catch(() => {
    throw new Error("the server does not respond; start tfsed review again, and reload the page");
  });
  if (!response.ok) throw Object.assign(new Error((await response.json()).error), { status: response.status });
  return response;
}

export const requestJson = async (...parameters) => (await sendRequest(...parameters)).json();

export async function loadArchive() {
  const archive = await requestJson("GET", "archive");
  sessionId ??= archive.session_id;
  return archive;
}
