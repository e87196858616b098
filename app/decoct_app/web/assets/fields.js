// Form fields made from the options' JSON schema. An empty field leaves its option to the server.

import { element } from "./dom.js";

const formsOf = (schema) => (schema.anyOf ?? [schema]).filter((form) => form.type !== "null");
const allows = (schema, type) => formsOf(schema).some((form) => form.type === type);

/** A select among [value, text] pairs. Values travel as JSON, so that each keeps its type. */
export function choice(name, pairs, emptyText) {
  const select = element("select", { name, multiple: emptyText === undefined });
  if (!select.multiple) select.add(new Option(emptyText, ""));
  for (const [value, text] of pairs) select.add(new Option(text, JSON.stringify(value)));
  return select;
}

function controlFor(name, schema) {
  const values = formsOf(schema).flatMap((form) => (form.type === "boolean" ? [true, false] : (form.enum ?? form.const)));
  const fallback = schema.default ?? "auto";
  if (values.includes(undefined)) return element("input", { name, placeholder: schema.default ?? "", autocomplete: "off" });
  const wording = (value) => ({ true: "yes", false: "no" })[value] ?? value;
  return choice(name, values.filter((value) => value !== fallback).map((value) => [value, wording(value)]), wording(fallback));
}

export function field(name, schema, control = controlFor(name, schema)) {
  const hint = element("small", { id: `${name}-hint` }, schema.description, control.type === "text" && allows(schema, "array") && " Separate several with commas.");
  control.id = `${name}-option`;
  control.setAttribute("aria-describedby", hint.id);
  return element("div", { className: "field" }, element("label", { htmlFor: control.id }, name), control, hint);
}

export function chosen(select) {
  const values = [...select.selectedOptions].filter((option) => option.value).map((option) => JSON.parse(option.value));
  return select.multiple && values.length ? values : values[0];
}

function typed(input, schema) {
  const text = input.value.trim();
  if (!text) return undefined;
  const isNumeric = allows(schema, "number") || allows(schema, "integer");
  const parts = allows(schema, "array") ? text.split(/\s*,\s*/) : [text];
  const values = parts.map((each) => (isNumeric && isFinite(each) ? Number(each) : each));
  return values.length > 1 ? values : values[0];
}

/** The options that were set in `container`. */
export function valuesIn(container, schemas) {
  const pairs = [...container.querySelectorAll("[name]")].map((control) => [
    control.name,
    control instanceof HTMLSelectElement ? chosen(control) : typed(control, schemas[control.name]),
  ]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
}
