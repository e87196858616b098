// The HTTP API. Addresses are relative, so that the page also works under a proxy's path prefix.

import { guarded } from "./dom.js";
import { reworded } from "./messages.js";

const KEY = "decoct-api-key";
const NO_ANSWER = "The server does not answer. Check that it is running.";

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key.trim());
export const pathOf = (...parts) => `v1/${parts.map(encodeURIComponent).join("/")}`;

const credentials = () => (hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {});

/** `detail` has the server's own words, where it gave any. A 401 also asks the page for a key. */
function refusal(status, problem) {
  if (status === 401) dispatchEvent(new Event("unauthorized"));
  const detail = typeof problem?.detail === "string" ? problem.detail : undefined;
  return Object.assign(new Error(detail ? reworded(detail) : `The server answered with status ${status}.`), { status, detail });
}

export async function request(method, path, body, signal) {
  const headers = { ...credentials(), ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
  return response;
}

export const get = async (path) => (await request("GET", path)).json();
export const post = async (path, body) => (await request("POST", path, body)).json();
/** What is gone already counts as deleted. */
export const remove = (path) => request("DELETE", path).catch((error) => error.status === 404 || Promise.reject(error));

export async function jobsOn(datasetId) {
  const jobs = [];
  for (let after = ""; after !== null; ) {
    const page = await get(`v1/jobs?${new URLSearchParams({ dataset_id: datasetId, ...(after && { after }) })}`);
    jobs.push(...page.items);
    after = page.next;
  }
  return jobs;
}

/** A query string holds neither an object nor an empty list. */
function queryOf({ kinds = {}, missing, ...others }) {
  const spelt = { ...others, kinds: Object.entries(kinds).map((entry) => entry.join("=")), missing: missing?.length === 0 ? "" : missing };
  return new URLSearchParams(Object.entries(spelt).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each])));
}

/** Gives the dataset, or null if `signal` stopped it. XMLHttpRequest, since fetch reports no upload progress. */
export function upload(file, readOptions, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const transfer = new XMLHttpRequest();
    let isSent = false;
    transfer.open("POST", `v1/datasets?${queryOf({ name: file.name, ...readOptions })}`);
    const headers = { ...credentials(), "Content-Type": "application/octet-stream" };
    for (const [name, value] of Object.entries(headers)) transfer.setRequestHeader(name, value);
    transfer.responseType = "json";
    transfer.upload.onprogress = (event) => signal.aborted || onProgress(event.loaded / event.total);
    transfer.upload.onload = () => (isSent = true);
    transfer.onload = () => {
      if (transfer.status >= 300) reject(refusal(transfer.status, transfer.response));
      else if (signal.aborted) guarded(remove)(pathOf("datasets", transfer.response.id));
      else resolve(transfer.response);
    };
    transfer.onerror = () => reject(new Error("The upload broke off. Check that the server is running, and that this is a file: a folder must be zipped first."));
    signal.onabort = () => {
      // Once it is sent, the server may have stored it already, and only the answer tells what to delete.
      if (!isSent) transfer.abort();
      resolve(null);
    };
    transfer.send(file);
  });
}
