// A photo on the screen: its thumbnail, the layers over it, and the enlarged view.

import { $, element, fill } from "./elements.js";
import { canvasOf } from "./pixels.js";
import { say } from "./wording.js";

const THUMBNAIL = 112;
const ZOOMS = [1, 3, 6];
// The colours of inference/heat_map.py: violet to yellow.
const HEAT = [[20, 10, 60], [120, 30, 130], [240, 90, 50], [255, 240, 90]];
const COLOUR_OF = {
  heat(level) {
    const place = (level / 255) * (HEAT.length - 1);
    const [from, to] = [HEAT[Math.floor(place)], HEAT[Math.ceil(place)]];
    return [...from.map((value, channel) => value + (to[channel] - value) * (place % 1)), 128];
  },
  mask: (level) => [255, 0, 200, level ? 100 : 0],
};
// Lesions are marked at first; a heat map would hide the leaf.
const switchedOn = { heat: false, mask: true };

export function thumbnailOf(picture) {
  const side = Math.min(picture.width, picture.height);
  const context = canvasOf(THUMBNAIL, THUMBNAIL).getContext("2d", { willReadFrequently: true });
  const corner = [(picture.width - side) / 2, (picture.height - side) / 2];
  context.fillStyle = "white";
  context.fillRect(0, 0, THUMBNAIL, THUMBNAIL);
  context.drawImage(picture, ...corner, side, side, 0, 0, THUMBNAIL, THUMBNAIL);
  return context.canvas.toDataURL("image/jpeg", 0.8);
}

/** Grids of levels from 0 to 255, { width, height, levels }, as transparent pictures. */
export function paintLayers(grids) {
  const paint = ([name, { width, height, levels }]) => {
    const colours = Array.from({ length: 256 }, (_, level) => COLOUR_OF[name](level));
    const image = new ImageData(width, height);
    levels.forEach((level, index) => image.data.set(colours[level], 4 * index));
    const context = canvasOf(width, height).getContext("2d", { willReadFrequently: true });
    context.putImageData(image, 0, 0);
    return [name, context.canvas.toDataURL()];
  };
  return Object.fromEntries(Object.entries(grids).map(paint));
}

let opened = {};

/** One photo at a time has an address, which keeps it in memory. */
function addressOf({ id, file, shown }) {
  const key = `${id} ${Boolean(shown)}`;
  if (opened.key !== key) {
    URL.revokeObjectURL(opened.address);
    opened = { key, address: URL.createObjectURL(shown ?? file) };
  }
  return opened.address;
}

function layered(photo, aspect, layers, leaves) {
  const box = ({ box: [left, top, right, bottom] }, index) => {
    const made = element("span", { className: "box" }, String(index + 1));
    const shares = { left, top, width: right - left, height: bottom - top };
    for (const [side, share] of Object.entries(shares)) made.style[side] = `${100 * share}%`;
    return made;
  };
  return [
    // The answer need not wait for the photo, whose place its shape keeps free.
    element("img", { src: addressOf(photo), alt: say("photo"), decoding: "async", width: 1000 * aspect, height: 1000 }),
    layers.map((name) => element("img", { src: photo.layers[name], className: `layer ${name}`, alt: "", hidden: !switchedOn[name] })),
    leaves.map(box),
  ];
}

function switches(layers) {
  return layers.map((name) => {
    const onchange = ({ target }) => {
      switchedOn[name] = target.checked;
      for (const layer of document.querySelectorAll(`.layer.${name}`)) layer.hidden = !target.checked;
    };
    const box = element("input", { type: "checkbox", id: `show-${name}`, checked: switchedOn[name], onchange });
    return element("label", { className: "check" }, box, say(name));
  });
}

export function figureOf(entry, photo) {
  const { answer } = entry;
  const layers = answer && answer.status !== "unknown" ? Object.keys(photo.layers ?? {}) : [];
  const parts = () => layered(photo, entry.aspect, layers, answer?.leaves ?? []);
  const picture = element("button", { id: "picture", className: "picture", onclick: () => enlarge(parts()) }, parts());
  picture.style.width = `min(100%, ${40 * entry.aspect}vh)`;
  return element("figure", {}, picture, switches(layers));
}

function enlarge(parts) {
  const picture = element("div", { className: "picture" }, parts);
  const frame = element("figure", {}, picture);
  let step = 0;
  function zoom() {
    picture.style.width = `${100 * ZOOMS[step++ % ZOOMS.length]}%`;
    frame.scrollTo((frame.scrollWidth - frame.clientWidth) / 2, (frame.scrollHeight - frame.clientHeight) / 2);
  }
  const close = element("button", { id: "close", className: "primary", onclick: () => history.back() }, say("close"));
  fill($("viewer"), frame, element("div", { className: "row" }, element("button", { id: "zoom", onclick: zoom }, say("zoom")), close));
  showViewer(true);
  zoom();
  close.focus();
  // The phone's back button closes the view, not the app.
  history.pushState(null, "");
  addEventListener("popstate", () => showViewer(false), { once: true });
}

function showViewer(shown) {
  $("viewer").hidden = !shown;
  document.body.classList.toggle("viewing", shown);
}
