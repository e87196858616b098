// The form that starts a job.

import { get, post } from "./api.js";
import { datasetFacts, datasets } from "./datasets.js";
import { byId, element, guarded } from "./dom.js";
import { checklist, choice, chosen, field, formsOf, offer, pick, valuesIn } from "./fields.js";
import { jobTitle } from "./measures.js";
import { jobSchemas, shortId } from "./options.js";
import { sizeOptions, updateSizeFields } from "./size.js";
import { uploadFrom } from "./upload.js";

const ASKED_FIRST = ["dataset_id", "method", "label", "learner", "m", "ipc", "keep", "budget"];
const COLUMN_OPTIONS = { text: "auto", group: "none", weight: "none" }; // with what an empty one means
const JOB_OPTIONS = ["encoder_from", "previous"].filter((name) => name in jobSchemas);
const CONVNET = "convnet"; // asked for as a purpose, since only images have it
const MOST_POSITIONS = 200;

const form = byId("job-form");
const { label, method, learner, purpose } = form.elements;
const drafts = new Map(); // by dataset, what its form held when it was left
let dataset = null;
let methodWasPicked = false;
let ownJobs = [];
let recentJobs = []; // of any dataset

export function showForm(shown) {
  if (dataset) drafts.set(dataset.id, { entries: new FormData(form), methodWasPicked });
  dataset = shown;
  form.hidden = !dataset;
  byId("job-error").replaceChildren();
  if (!dataset) return;
  const columns = dataset.columns.filter(({ kind }) => kind !== "image").map(({ name }) => name);
  const pairs = columns.map((name) => [name, name]);
  const learners = formsOf(jobSchemas.learner)[0].enum.filter((name) => ![jobSchemas.learner.default, CONVNET].includes(name));
  form.reset();
  const labels = columns.length ? pairs : positionsIn(dataset);
  byId("label-field").hidden = !labels.length;
  offer(label, labels, dataset.labelled ? "The file's own" : "None");
  offer(learner, learners.map((name) => [name, name]), "any learner");
  byId("job-fields").replaceChildren(...moreFields(columns, pairs));
  offerInputs();
  const draft = drafts.get(dataset.id);
  methodWasPicked = draft?.methodWasPicked;
  if (draft) restore(draft.entries);
  update();
}

/** An array's columns have no names, and its label is at one end or near it. */
function positionsIn({ shape: [, width, ...deeper], labelled }) {
  if (labelled || deeper.length || !width) return [];
  const positions = Array.from({ length: Math.min(width, MOST_POSITIONS) }, (_, at) => (at < MOST_POSITIONS / 2 ? at : at + Math.max(0, width - MOST_POSITIONS)));
  return positions.map((position) => [position, `column ${position}`]);
}

function moreFields(columns, pairs) {
  const onColumns = ["ignore", ...Object.keys(COLUMN_OPTIONS)];
  const made = ([name, schema]) => {
    if (name === "ignore") return field(name, schema, checklist(name, columns));
    if (name in COLUMN_OPTIONS) return field(name, schema, choice(name, pairs, COLUMN_OPTIONS[name]));
    if (name === "test_dataset_id") return field(name, schema, choice(name, [], "none"), testUpload());
    return field(name, schema, JOB_OPTIONS.includes(name) ? choice(name, [], "none") : undefined);
  };
  const { test_dataset_id } = jobSchemas; // first, since it is wanted most
  return Object.entries({ test_dataset_id, ...jobSchemas }).filter(([name]) => !ASKED_FIRST.includes(name) && (columns.length || !onColumns.includes(name))).map(made);
}

function testUpload() {
  const input = element("input", { type: "file", className: "unseen" });
  const { id } = dataset;
  uploadFrom(input, (test) => {
    offerInputs();
    if (dataset?.id === id) pick(form.elements.test_dataset_id, JSON.stringify(test.id));
  });
  return element("label", { className: "upload" }, input, "Upload a test file");
}

function restore(entries) {
  for (const control of form.querySelectorAll("[name]")) {
    const values = entries.getAll(control.name);
    if (control instanceof HTMLSelectElement) pick(control, values[0]);
    else if (["checkbox", "radio"].includes(control.type)) control.checked = values.includes(control.value);
    else control.value = values[0] ?? "";
  }
}

/** Keeps the choices of a test set and of earlier jobs up to date. `jobs` are the dataset's that have succeeded. */
export function offerInputs(jobs = ownJobs) {
  ownJobs = jobs;
  if (!dataset) return;
  const others = datasets.filter(({ id }) => id !== dataset.id);
  offer(form.elements.test_dataset_id, others.map((each) => [each.id, `${each.name} · ${datasetFacts(each)}`]), "none");
  const earlier = [...ownJobs.toReversed(), ...recentJobs.filter((job) => job.dataset_id !== dataset.id)];
  const pairs = earlier.map((job) => [job.id, [jobTitle(job), job.diagnostics.data, shortId(job.id)].filter(Boolean).join(" · ")]);
  for (const name of JOB_OPTIONS) offer(form.elements[name], pairs, "none");
}

const isLabelled = () => dataset.labelled || Boolean(label.value);
const wantsConvnet = () => !byId("purpose-field").hidden && purpose.value === CONVNET;

/** Shows only the questions that the answers so far leave open. */
function update() {
  if (!methodWasPicked) method.value = isLabelled() ? "ld" : "bdc";
  byId("purpose-field").hidden = !(dataset.kind === "images" && isLabelled());
  byId("method-field").hidden = wantsConvnet();
  byId("learner-field").hidden = wantsConvnet();
  learner.disabled = !isLabelled();
  updateSizeFields(form, wantsConvnet() ? "image" : nounFor(dataset), isLabelled());
}

export const nounFor = ({ kind }) => (kind === "images" ? "point" : "row");

function options() {
  const trained = wantsConvnet() ? { method: "ld", learner: CONVNET } : { method: method.value, learner: isLabelled() ? chosen(learner) : undefined };
  return { dataset_id: dataset.id, label: chosen(label), ...trained, ...sizeOptions(form), ...valuesIn(byId("job-fields"), jobSchemas) };
}

/** `explain` turns a refusal's words into nodes. */
export function setUpForm(onSubmitted, explain) {
  form.oninput = ({ target }) => {
    methodWasPicked ||= target.name === "method";
    update();
  };
  byId("more").ontoggle = guarded(async () => {
    if (byId("more").open) recentJobs = (await get("v1/jobs?status=succeeded")).items;
    offerInputs();
  });
  let submitting = false; // not `disabled`, which would take the keyboard's focus away
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submitting) return;
    submitting = true;
    byId("job-error").replaceChildren();
    try {
      onSubmitted(await post("v1/jobs", options()));
    } catch (error) {
      byId("job-error").append(...(error.detail ? explain(error.detail) : [error.message]));
      byId("job-error").scrollIntoView({ block: "nearest" });
    } finally {
      submitting = false;
    }
  };
}
