// Answers from the model on this device, and the copy of the app that works with no network.

import { lookAt } from "./looks.js";
import { Fault, loadPhoto, toNetworkInput } from "./pixels.js";

/** A file of the app's folder, or one that is packed into a single-file page. */
async function bytesOf(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`${address}: ${response.status}`);
  if (!address.startsWith("data:")) return response.arrayBuffer();
  return new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

async function start(files) {
  const place = (address) => new URL(address, document.baseURI).href;
  const [ort, binary, weights] = await Promise.all([
    import(place(files.library)),
    bytesOf(files.binary),
    bytesOf(files.model),
  ]);
  // More threads would need headers that a plain web host does not send.
  Object.assign(ort.env.wasm, { numThreads: 1, wasmBinary: binary, wasmPaths: { mjs: place(files.loader) } });
  return { ort, session: await ort.InferenceSession.create(new Uint8Array(weights)) };
}

export function deviceEngine({ model, files }) {
  let starting = null;
  function started() {
    starting = starting ?? start(files).catch((error) => {
      console.error(error);
      starting = null; // so that the next photo tries again
      throw new Fault("cannot_start");
    });
    return starting;
  }

  return {
    async describe() {
      return model;
    },
    started,
    async answer(file, picture) {
      if (picture instanceof Fault) throw picture;
      const { height, width } = model;
      const photo = await loadPhoto(file, picture, model.photo_size);
      const { ort, session } = await started();
      const input = (image) => new ort.Tensor("uint8", toNetworkInput(image, height, width), [1, height, width, 3]);
      return { model, ...(await lookAt(photo, model, (image) => session.run({ pixels: input(image) }))) };
    },
  };
}

/** Resolves once every file is stored for use offline. `onUpdate` hears of a newer app. */
export async function keepOffline(onUpdate) {
  const { serviceWorker } = navigator; // absent without HTTPS
  const hadOne = Boolean(serviceWorker.controller);
  serviceWorker.addEventListener("controllerchange", () => hadOne && onUpdate());
  const registration = await serviceWorker.register("offline.js");
  // A phone may keep the app open for weeks.
  document.addEventListener("visibilitychange", () => registration.update().catch(() => {}));
  await new Promise((resolve, reject) => {
    registration.installing?.addEventListener("statechange", ({ target }) => {
      if (target.state === "redundant") reject(new Error("the app could not be stored"));
    });
    serviceWorker.ready.then(resolve);
  });
}
