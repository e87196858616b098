// The options for reading one file: their form, and the remedies that messages about the file suggest.

import { element } from "./dom.js";
import { field, pick, valuesIn } from "./fields.js";
import { remediesIn, reworded } from "./messages.js";
import { keepsWords, readSchemas, setting, titleOf } from "./options.js";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** `options` with one more. Kinds and missing words add to those that are there. */
export function withOption(options, name, value) {
  if (name === "kinds") value = { ...options.kinds, ...value };
  if (name === "missing") value = [...new Set([options.missing ?? [], value].flat().filter(Boolean))];
  return { ...options, [name]: value };
}

export class ReadingForm {
  #form;
  #read;
  #inForce = {};
  #shown; // what the fields held before the user touched them
  #asWords;

  /** `read` gets a function from the options in force to the new ones. */
  constructor(form, read) {
    [this.#form, this.#read] = [form, read];
    form.onsubmit = (event) => {
      event.preventDefault();
      // Only what was edited, since a field cannot show every value that an option can have.
      const values = this.#values();
      const edited = Object.keys(readSchemas).filter((name) => !same(values[name], this.#shown[name]));
      read((options) => ({ ...options, ...Object.fromEntries(edited.map((name) => [name, values[name]])) }));
    };
  }

  show(inForce) {
    const { kinds, ...schemas } = readSchemas; // kinds are chosen on their columns
    this.#inForce = inForce;
    this.#asWords = element("input", { type: "checkbox", checked: keepsWords(inForce.missing) });
    const asWords = element("label", { className: "check" }, this.#asWords, "NA and the like are words");
    const missing = { ...schemas.missing, description: "More spellings of an empty cell, such as unknown." };
    const fields = Object.entries(schemas).map(([name, schema]) => (name === "missing" ? field(name, missing, undefined, asWords) : field(name, schema)));
    this.#form.querySelector(".fields").replaceChildren(...fields);
    for (const [name, value] of Object.entries(inForce)) {
      const control = this.#form.elements[name];
      if (control instanceof HTMLSelectElement) pick(control, JSON.stringify(value));
      else if (control) control.value = [value ?? []].flat().join(", ");
    }
    this.#asWords.onchange = () => (this.#form.elements.missing.disabled = this.#asWords.checked);
    this.#asWords.onchange();
    this.#shown = this.#values();
  }

  #values() {
    return { ...valuesIn(this.#form, readSchemas), ...(this.#asWords.checked && { missing: [] }) };
  }

  /** A message in the page's words, and a button for each remedy that it names. */
  explain(message) {
    const remedies = remediesIn(message);
    const offered = remedies.filter(([name, value]) => value !== undefined && !this.#holds(name, value));
    const toType = new Set(remedies.map(([name]) => name).filter((name) => this.#form.elements[name] && !offered.some(([other]) => other === name)));
    const button = (text, onclick) => element("button", { type: "button", className: "remedy", onclick }, text);
    return [
      reworded(message),
      ...offered.map(([name, value]) => button(setting(name, value), () => this.#read((options) => withOption(options, name, value)))),
      ...[...toType].map((name) => button(`Set “${titleOf(name)}”`, () => this.#focus(name))),
    ];
  }

  /** Whether a message quotes this value because it is the one at fault. */
  #holds(name, value) {
    return [this.#inForce[name], this.#values()[name]].some((each) => each !== undefined && setting(name, each) === setting(name, value));
  }

  #focus(name) {
    this.#form.closest("details").open = true;
    this.#form.elements[name].focus();
  }
}
