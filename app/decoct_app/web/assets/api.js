// The HTTP API. Addresses are relative, so that the page also works under a proxy's path prefix.

const KEY = "decoct-api-key";
const NO_ANSWER = "The server does not answer. Check that it is running, then try again.";

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key.trim());
export const pathOf = (...parts) => `v1/${parts.map(encodeURIComponent).join("/")}`;

const credentials = () => (hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {});

/** The server's own words where it gave any. A 401 also asks the page for a key. */
function refusal(status, problem) {
  if (status === 401) dispatchEvent(new Event("unauthorized"));
  return Object.assign(new Error(problem?.detail ?? `The server answered with status ${status}.`), { status });
}

export async function request(method, path, body) {
  const headers = { ...credentials(), ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
  return response;
}

export const get = async (path) => (await request("GET", path)).json();
export const post = async (path, body) => (await request("POST", path, body)).json();

export async function jobsOn(datasetId) {
  const jobs = [];
  for (let after = ""; after !== null; ) {
    const page = await get(`v1/jobs?${new URLSearchParams({ dataset_id: datasetId, ...(after && { after }) })}`);
    jobs.push(...page.items);
    after = page.next;
  }
  return jobs;
}

/** Gives the dataset, or null if `signal` stopped it. XMLHttpRequest, since fetch reports no upload progress. */
export function upload(file, readOptions, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const transfer = new XMLHttpRequest();
    const query = Object.entries({ name: file.name, ...readOptions }).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
    transfer.open("POST", `v1/datasets?${new URLSearchParams(query)}`);
    const headers = { ...credentials(), "Content-Type": "application/octet-stream" };
    for (const [name, value] of Object.entries(headers)) transfer.setRequestHeader(name, value);
    transfer.responseType = "json";
    transfer.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    transfer.onload = () => (transfer.status < 300 ? resolve(transfer.response) : reject(refusal(transfer.status, transfer.response)));
    transfer.onerror = () => reject(new Error("The upload broke off. Check that the server is running, and that this is a file: a folder must be zipped first."));
    transfer.onabort = () => resolve(null);
    signal.onabort = () => transfer.abort();
    transfer.send(file);
  });
}
