// The form that starts a job.

import { post } from "./api.js";
import { datasets } from "./datasets.js";
import { byId, guarded } from "./dom.js";
import { choice, chosen, field, valuesIn } from "./fields.js";
import { jobTitle } from "./measures.js";

const ASKED_ELSEWHERE = ["dataset_id", "method", "label", "m", "ipc"];

const form = byId("job-form");

export function showForm(dataset, schemas, onSubmitted) {
  const { label, method, count, unit } = form.elements;
  const columns = dataset.columns.filter(({ kind }) => kind !== "image").map(({ name }) => [name, name]);
  const others = datasets.filter(({ id }) => id !== dataset.id).map(({ id, name }) => [id, name]);
  const controls = {
    ignore: choice("ignore", columns),
    group: choice("group", columns, "none"),
    text: choice("text", columns, "auto"),
    encoder_from: choice("encoder_from", [], "none"),
    test_dataset_id: choice("test_dataset_id", others, "none"),
  };
  const fields = Object.entries(schemas)
    .filter(([name]) => !ASKED_ELSEWHERE.includes(name) && (columns.length || !["ignore", "text", "group"].includes(name)))
    .map(([name, schema]) => field(name, schema, controls[name]));

  form.reset();
  byId("job-error").textContent = "";
  byId("job-fields").replaceChildren(...fields);
  byId("label-field").hidden = !columns.length;
  label.replaceChildren(...choice("label", columns, dataset.labelled ? "The file's own" : "None").options);
  label.value = "";

  let methodWasPicked = false;
  const suggestMethod = () => (method.value = dataset.labelled || label.value ? "ld" : "bdc");
  suggestMethod();
  form.onchange = ({ target }) => {
    methodWasPicked ||= target.name === "method";
    if (!methodWasPicked) suggestMethod();
  };

  let submitting = false; // not `disabled`, which would take the keyboard's focus away
  form.onsubmit = guarded(async (event) => {
    event.preventDefault();
    if (submitting) return;
    const size = count.value ? { [unit.value]: count.valueAsNumber } : {};
    const options = { method: method.value, label: chosen(label), ...size, ...valuesIn(byId("job-fields"), schemas) };
    submitting = true;
    onSubmitted(await post("v1/jobs", { dataset_id: dataset.id, ...options }).finally(() => (submitting = false)));
  }, "job-error");
}

/** Offers the encoders of the jobs that have succeeded. */
export function offerEncoders(jobs) {
  const select = form.elements.encoder_from;
  const { value } = select;
  select.replaceChildren(...choice("", jobs.map((job) => [job.id, jobTitle(job)]), "none").options);
  select.value = value;
}
