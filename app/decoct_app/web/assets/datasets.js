// The list of datasets, and how the open one was read.

import { get } from "./api.js";
import { byId, bytes, counted, element, guarded, whole } from "./dom.js";

const MOST_COLUMNS = 100;

export const datasets = [];

/** Lists the newest datasets, or with `after` adds older ones. */
export async function listDatasets(after) {
  const page = await get(`v1/datasets?${new URLSearchParams({ limit: 30, ...(after && { after }) })}`);
  datasets.splice(after ? datasets.length : 0, Infinity, ...page.items);
  byId("datasets").replaceChildren(...datasets.map(entry));
  byId("datasets-title").hidden = !datasets.length;
  byId("more-datasets").hidden = !page.next;
  byId("more-datasets").onclick = guarded(() => listDatasets(page.next));
  markOpenDataset();
}

export function markOpenDataset() {
  for (const link of byId("datasets").querySelectorAll("a")) {
    link.ariaCurrent = location.hash.startsWith(link.hash) ? "page" : null;
  }
}

function entry(dataset) {
  const day = new Date(dataset.created_at).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
  const facts = element("small", {}, `${counted(dataset.rows, "row")} · ${day}`);
  return element("li", {}, element("a", { href: `#${dataset.id}`, title: dataset.name }, dataset.name, facts));
}

export function showDataset(dataset) {
  const [, ...rowShape] = dataset.shape;
  const facts = [
    dataset.kind === "images"
      ? `${counted(dataset.rows, "image")} of ${rowShape.join(" × ")}`
      : `${counted(dataset.rows, "row")} · ${counted(rowShape.reduce((a, b) => a * b, 1), "column")}`,
    dataset.classes ? `${whole(dataset.classes)} distinct labels` : dataset.labelled && "with labels",
    bytes(dataset.size),
  ];
  const problems = dataset.columns.filter(({ problem }) => problem).map(({ problem }) => element("li", { className: "failed" }, problem));
  const notes = [...dataset.notes];
  if (dataset.columns.length > MOST_COLUMNS) notes.push(`Only the first ${MOST_COLUMNS} columns are shown.`);
  byId("dataset-name").textContent = dataset.name;
  byId("dataset-facts").textContent = facts.filter(Boolean).join(" · ");
  byId("dataset-notes").replaceChildren(...problems, ...notes.map((note) => element("li", {}, note)));
  byId("sample").hidden = !dataset.columns.length;
  byId("sample").replaceChildren(sampleTable(dataset));
}

function sampleTable({ columns, sample }) {
  const heading = ({ name, kind, missing }) =>
    element("th", { title: name }, name, element("small", {}, kind, missing > 0 && `, ${whole(missing)} empty`));
  const row = (cells) => element("tr", {}, cells.slice(0, MOST_COLUMNS).map((cell) => element("td", {}, String(cell ?? ""))));
  return element("table", {}, element("tr", {}, columns.slice(0, MOST_COLUMNS).map(heading)), sample.map(row));
}
