// From a photo to its answer and layers: `_answer` of inference/predictor.py.
// `run` takes a photo, and gives the graph's tensors for it.

import { leafWindow, LESION, lesionMap, measure } from "./lesions.js";
import { cropped, needsTurn } from "./pixels.js";
import { decide } from "./rules.js";

/** The layers lie over the upright photo, as grids of levels from 0 to 255. */
export async function lookAt(photo, model, run) {
  const whole = await run(photo);
  const closer = model.lesions && (await closerLook(photo, whole, model, run));
  const { outputs, part } = closer || { outputs: whole, part: { ...photo, left: 0, top: 0 } };
  const answer = decide(outputs, model);
  const layers = { heat: upright(heatMap(whole.heat_maps, model.classes.indexOf(answer.disease)), photo, model) };
  if (answer.lesion_share != null) layers.mask = mask(upright(lesionMap(outputs.lesions), part, model), part, photo);
  return { answer, layers };
}

async function closerLook(photo, whole, model, run) {
  const rule = model.lesion_rule, found = lesionMap(whole.lesions);
  const part = !measure(found, rule).fault && leafWindow(upright(found, photo, model), photo, rule);
  if (!part) return null;
  const outputs = await run(cropped(photo, part));
  const familiar = outputs.strangeness.data[0] <= whole.strangeness.data[0];
  return familiar && !measure(lesionMap(outputs.lesions), rule).fault ? { outputs, part } : null;
}

function heatMap({ data, dims: [, , height, width] }, disease) {
  const heat = data.slice(disease * height * width, (disease + 1) * height * width);
  const least = Math.min(...heat);
  const range = Math.max(...heat) - least || 1;
  return { width, height, levels: Uint8Array.from(heat, (value) => 255 * ((value - least) / range)) };
}

/** The lesions of a map that covers a part of the photo. */
function mask(found, part, { width, height }) {
  const levels = new Uint8Array(width * height);
  const cell = (place, side) => Math.floor(((place + 0.5) * found[side]) / part[side]);
  for (let y = 0; y < part.height; y++) {
    for (let x = 0; x < part.width; x++) {
      const code = found.levels[cell(y, "height") * found.width + cell(x, "width")];
      levels[(part.top + y) * width + part.left + x] = code === LESION ? 255 : 0;
    }
  }
  return { width, height, levels };
}

/** Undoes the quarter turn that a photo gets where it stands across the network's input. */
function upright(grid, photo, model) {
  if (!needsTurn(photo, model.height, model.width)) return grid;
  const { width, height, levels } = grid;
  const from = (index) => (height - 1 - (index % height)) * width + Math.floor(index / height);
  return { width: height, height: width, levels: levels.map((_, index) => levels[from(index)]) };
}
