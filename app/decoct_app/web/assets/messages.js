// The server's messages name options as a program spells them. Here they come to name the page's fields.

import { jobSchemas, readSchemas, setting, titleOf } from "./options.js";

// What is quoted is the user's own text, and is never reworded.
const QUOTED = String.raw`(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)`;
const VALUE = String.raw`${QUOTED}|\{(?<column>${QUOTED}): '(?<kind>\w+)'\}|\[(?:${QUOTED}|[^\]'"])*\]|[\w-]+(?:[.,]\d+)*`;
const NAMES = Object.keys({ ...readSchemas, ...jobSchemas }).join("|");
const MENTION = new RegExp(String.raw`${QUOTED}| In Python, [^.]*\.$|(?<![\w./-])(?<name>${NAMES})(?:=(?<value>${VALUE})|(?![\w/-]|\.\w))`, "g");

const isPlainEnglish = (name) => !/_|^(m|p|ipc|kinds)$/.test(name);
const unquoted = (text) => text.replace(/^(['"])(.*)\1$/s, "$2");

function valueOf({ value, column, kind }) {
  if (column) return { [unquoted(column)]: kind };
  return /^(true|false)$/i.test(value) ? value.toLowerCase() === "true" : unquoted(value);
}

export function reworded(message) {
  return message.replace(MENTION, (text, ...rest) => {
    const { name, value } = rest.at(-1);
    if (!name) return text.startsWith(" In Python") ? "" : text;
    if (value) return `“${setting(name, valueOf(rest.at(-1)))}”`;
    return isPlainEnglish(name) ? text : `“${titleOf(name)}”`;
  });
}

/** The options for reading that `message` names, as [name, value]. The value is undefined where it suggests none. */
export function remediesIn(message) {
  const mentions = [...message.matchAll(MENTION)].filter(({ groups }) => groups.name in readSchemas);
  // An escape would have to be undone as Python does it, so such a value is left for the user to type.
  return mentions.map(({ groups }) => [groups.name, groups.value && !groups.value.includes("\\") ? valueOf(groups) : undefined]);
}
