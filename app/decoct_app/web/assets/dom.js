// Building elements and wording figures. Strings become text nodes and never markup, so users' names stay text.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat().filter((child) => child !== null && child !== undefined && child !== false);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

/** An event handler that runs `action`, and shows in words whatever goes wrong. */
export function guarded(action) {
  return async (...given) => {
    byId("error").textContent = "";
    try {
      await action(...given);
    } catch (error) {
      byId("error").textContent = error.message;
    }
  };
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const whole = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const figure = (value, digits = 3) => value.toLocaleString("en", { maximumSignificantDigits: digits });

export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${figure(count / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
