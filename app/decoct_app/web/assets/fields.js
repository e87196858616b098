// Form fields made from the options' JSON schema. An empty field leaves its option to the server.

import { element } from "./dom.js";
import { reworded } from "./messages.js";
import { titleOf, valueWords } from "./options.js";

export const formsOf = (schema) => (schema.anyOf ?? [schema]).filter((form) => form.type !== "null");
const allows = (schema, type) => formsOf(schema).some((form) => form.type === type);

let fieldCount = 0;

/** Fills a select with [value, text] pairs, and keeps what is chosen. Values travel as JSON, so that each keeps its type. */
export function offer(select, pairs, emptyText) {
  const options = [new Option(emptyText, ""), ...pairs.map(([value, text]) => new Option(text, JSON.stringify(value)))];
  // Filling it anew would close it under the user's pointer.
  if (options.length === select.length && options.every((option, at) => option.isEqualNode(select[at]))) return select;
  const { value } = select;
  select.replaceChildren(...options);
  pick(select, value);
  return select;
}

export const choice = (name, pairs, emptyText) => offer(element("select", { name }), pairs, emptyText);
export const chosen = (select) => (select.value ? JSON.parse(select.value) : undefined);

export function pick(select, value) {
  select.value = value;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

export function checklist(name, values) {
  const box = (value) => element("label", { className: "check" }, element("input", { type: "checkbox", name, value }), value);
  return element("div", { className: "checklist", role: "group", ariaLabel: titleOf(name) }, values.map(box));
}

function controlFor(name, schema) {
  const values = formsOf(schema).flatMap((form) => (form.type === "boolean" ? [true, false] : (form.enum ?? form.const)));
  const fallback = schema.default ?? "auto";
  if (values.includes(undefined)) return element("input", { name, placeholder: schema.default ?? "", autocomplete: "off" });
  const others = values.filter((value) => value !== fallback);
  return choice(name, others.map((value) => [value, valueWords(name, value)]), valueWords(name, fallback));
}

export function field(name, schema, control = controlFor(name, schema), ...extras) {
  control.id = `field-${++fieldCount}`;
  const several = control.type === "text" && allows(schema, "array") && " Separate several with commas.";
  const hint = element("small", { id: `${control.id}-hint` }, reworded(schema.description), several);
  control.setAttribute("aria-describedby", hint.id);
  return element("div", { className: "field" }, element("label", { htmlFor: control.id }, titleOf(name)), control, extras, hint);
}

function typed({ value: text }, schema) {
  if (!text) return undefined;
  const isNumeric = allows(schema, "number") || allows(schema, "integer");
  const parts = allows(schema, "array") ? text.trim().split(/\s*,\s*/) : [text];
  const values = parts.map((each) => (isNumeric && each.trim() && isFinite(each) ? Number(each) : each));
  return values.length > 1 ? values : values[0];
}

/** The options that were set in `container`. */
export function valuesIn(container, schemas) {
  const values = {};
  for (const control of container.querySelectorAll("[name]")) {
    const { name } = control;
    if (control.type !== "checkbox") values[name] = control instanceof HTMLSelectElement ? chosen(control) : typed(control, schemas[name]);
    else if (control.checked) (values[name] ??= []).push(control.value);
  }
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined));
}
