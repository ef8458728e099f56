// Answers from `leaflab serve`.

import { Fault } from "./pixels.js";

const SILENCE_MS = 30_000;
const FAULTS = { 401: "no_token", 408: "silent", 413: "too_large", 422: "unreadable" };

/** Not `fetch`, which can't tell a slow upload from a silent server. */
function ask(path, query, body) {
  const token = new URLSearchParams(location.search).get("token");
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    let timer;
    const wait = () => {
      clearTimeout(timer);
      timer = setTimeout(() => request.abort(), SILENCE_MS);
    };
    request.onprogress = request.upload.onprogress = wait;
    request.onloadend = () => clearTimeout(timer);
    request.onabort = () => reject(new Fault("silent"));
    request.onerror = () => reject(new Fault("unreachable"));
    request.onload = () =>
      request.status === 200 && request.response
        ? resolve(request.response)
        : reject(new Fault(FAULTS[request.status] ?? "failed"));
    request.open(body ? "POST" : "GET", `${path}?${new URLSearchParams(query)}`);
    if (token) request.setRequestHeader("Authorization", `Bearer ${encodeURIComponent(token)}`);
    request.responseType = "json";
    wait();
    request.send(body);
  });
}

export function remoteEngine({ model: { max_upload_bytes: limit } }) {
  return {
    describe: () => ask("model", {}),
    async started() {},
    async answer(file, picture) {
      if (file.size > limit) throw new Fault("too_large");
      // Few browsers can show a HEIC or TIFF file, so the server sends those back as JPEG.
      const query = { details: true, heat_map: picture instanceof Fault };
      const { model, layers, photo, heat_map, overlay, runners_up, ...answer } = await ask("predict", query, file);
      return { model, answer, layers, shown: photo && (await (await fetch(photo)).blob()) };
    },
  };
}
