// The open dataset's card: how it was read, and reading it another way.

import { get, pathOf, request } from "./api.js";
import { byId, bytes, counted, element, whole } from "./dom.js";
import { choice, chosen, pick } from "./fields.js";
import { showGallery } from "./gallery.js";
import { KINDS, setting } from "./options.js";
import { ReadingForm, withOption } from "./reading.js";

const MOST_COLUMNS = 200; // as many as the sample has

export class DatasetCard {
  dataset; // undefined until it has loaded, and null if there is none
  #id;
  #onChange;
  #reading = new ReadingForm(byId("read-form"), (change) => this.#reread(change));
  #rereads = Promise.resolve();
  #closed = false;

  constructor(id, onChange) {
    [this.#id, this.#onChange] = [id, onChange];
    byId("dataset-card").hidden = byId("dataset-gone").hidden = byId("rereading").hidden = true;
    byId("reading").open = false;
    byId("read-error").replaceChildren();
    byId("gallery").replaceChildren();
  }

  close() {
    this.#closed = true;
  }

  explain(message) {
    return this.#reading.explain(message);
  }

  async refresh() {
    const known = this.dataset;
    const dataset = await get(pathOf("datasets", this.#id)).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (this.dataset === known && JSON.stringify(dataset) !== JSON.stringify(known)) this.#show(dataset); // or a later answer came first
    if (this.dataset?.kind === "images" && !this.#closed) await showGallery(this.dataset, () => !this.#closed);
  }

  /** One at a time, so that each change builds on the one before. */
  #reread(change) {
    this.#rereads = this.#rereads.then(async () => {
      const stopper = new AbortController();
      byId("stop-rereading").onclick = () => stopper.abort();
      byId("rereading").hidden = this.#closed;
      byId("read-error").replaceChildren();
      try {
        const path = pathOf("datasets", this.#id, "read_options");
        this.#show(await (await request("PUT", path, change(this.dataset.read_options), stopper.signal)).json());
      } catch (error) {
        if (this.#closed || !this.dataset) return;
        this.#showSample(); // which puts a refused kind back
        if (!stopper.signal.aborted) byId("read-error").append(...(error.detail ? this.explain(error.detail) : [error.message]));
        byId("read-error").scrollIntoView({ block: "nearest" });
      } finally {
        byId("rereading").hidden = true;
      }
    });
  }

  #show(dataset) {
    const isFirst = !this.dataset;
    this.dataset = dataset;
    if (this.#closed) return;
    byId("dataset-card").hidden = !dataset;
    byId("dataset-gone").hidden = Boolean(dataset);
    if (dataset) {
      byId("dataset-name").textContent = dataset.name;
      byId("dataset-facts").textContent = factsOf(dataset);
      this.#reading.show(dataset.read_options);
      this.#showSample();
      this.#showNotes();
      this.#showOptions();
      if (isFirst) byId("dataset-name").focus();
    }
    this.#onChange(dataset);
  }

  #showNotes() {
    const { columns, notes } = this.dataset;
    const problems = columns.map(({ problem }) => problem).filter(Boolean);
    const items = [...new Set([...problems, ...notes])].map((note) => element("li", { className: problems.includes(note) ? "failed" : "" }, this.explain(note)));
    if (columns.length > MOST_COLUMNS) items.push(element("li", {}, `Only the first ${MOST_COLUMNS} columns are shown.`));
    byId("dataset-notes").replaceChildren(...items);
  }

  #showOptions() {
    const { kinds, ...others } = this.dataset.read_options;
    const chip = (words, change) =>
      element("li", {}, words, element("button", { className: "plain", ariaLabel: `Undo ${words}`, onclick: () => this.#reread(change) }, "✕"));
    byId("in-force").replaceChildren(
      ...Object.entries(others).map(([name, value]) => chip(setting(name, value), (options) => ({ ...options, [name]: undefined }))),
      ...Object.entries(kinds ?? {}).map(([column, kind]) => chip(setting("kinds", { [column]: kind }), withKind(column, undefined))),
    );
  }

  #showSample() {
    const { columns, sample, read_options } = this.dataset;
    const selects = () => [...byId("sample").querySelectorAll("select")];
    const focused = selects().indexOf(document.activeElement);
    const kindOf = ({ name, kind }) => {
      if (kind === "image") return element("small", {}, kind);
      const given = Object.hasOwn(read_options.kinds ?? {}, name) && read_options.kinds[name];
      const select = choice("", KINDS.filter((each) => given || each !== kind).map((each) => [each, each]), given ? "guess" : kind);
      pick(select, JSON.stringify(given));
      return Object.assign(select, { ariaLabel: `Kind of ${name}`, onchange: () => this.#reread(withKind(name, chosen(select))) });
    };
    const heading = (column) =>
      element("th", { title: column.name }, element("div", {}, column.name), kindOf(column), column.missing > 0 && element("small", {}, `${whole(column.missing)} empty`));
    const row = (cells) => element("tr", {}, cells.map((cell) => element("td", {}, String(cell ?? ""))));
    byId("sample").hidden = !columns.length;
    byId("sample").replaceChildren(element("table", {}, element("tr", {}, columns.slice(0, MOST_COLUMNS).map(heading)), sample.map(row)));
    selects()[focused]?.focus();
  }
}

const withKind = (column, kind) => (options) => withOption(options, "kinds", { [column]: kind });

function factsOf({ kind, rows, shape: [, ...rowShape], classes, labelled, size }) {
  const extent =
    kind === "images"
      ? `${counted(rows, "image")} of ${rowShape.join(" × ")}`
      : `${counted(rows, "row")} · ${counted(rowShape.reduce((a, b) => a * b, 1), "column")}`;
  return [extent, classes ? `${whole(classes)} distinct labels` : labelled && "with labels", bytes(size)].filter(Boolean).join(" · ");
}
