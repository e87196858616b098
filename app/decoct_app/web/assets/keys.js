// Asking for the API key.

import { hasKey, setKey } from "./api.js";
import { byId } from "./dom.js";

export function setUpKeys() {
  const dialog = byId("key-dialog");
  byId("change-key").hidden = !hasKey();
  byId("change-key").onclick = () => dialog.showModal();
  addEventListener("unauthorized", () => {
    byId("change-key").hidden = false;
    byId("key-error").textContent = hasKey() ? "The server does not accept that key." : "";
    dialog.showModal();
  });
  byId("key-form").onsubmit = (event) => {
    event.preventDefault();
    setKey(event.target.elements.key.value);
    location.reload(); // at the same address, which may be a bookmark
  };
}
