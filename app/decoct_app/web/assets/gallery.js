// An image dataset's classes, with thumbnails.

import { get, pathOf } from "./api.js";
import { byId, counted, element, whole } from "./dom.js";

let shown; // the dataset, as it was read then

export async function showGallery(dataset, isWanted) {
  if (dataset === shown) return;
  const classes = await get(pathOf("datasets", dataset.id, "gallery"));
  if (!isWanted()) return;
  shown = dataset;
  const thumbnail = (jpeg) => element("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: "" });
  const figure = ({ name, count, thumbnails }) =>
    element("figure", {}, thumbnails.map(thumbnail), name !== null && element("figcaption", {}, name, element("small", {}, ` · ${counted(count, "image")}`)));
  byId("gallery").replaceChildren(...classes.map(figure));
  if (classes.length && dataset.classes > classes.length) byId("gallery").append(element("small", {}, `and ${whole(dataset.classes - classes.length)} more`));
}
