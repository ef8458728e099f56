// The page of `leaflab app` and `leaflab serve`. They differ only in the engine that answers.

import { entryCard, entryRow, entryTile, warning, warningsOf, welcomeCard } from "./card.js";
import { deviceEngine, keepOffline } from "./device.js";
import { $, element, fill, paragraph } from "./elements.js";
import { batchesOf, download } from "./export.js";
import { newId, Notebook } from "./notebook.js";
import { paintLayers, thumbnailOf } from "./picture.js";
import { decode, Fault } from "./pixels.js";
import { remoteEngine } from "./remote.js";
import { bestLanguage, languageName, languagesOf, nameOf, say, setLanguage, subjectOf, whatItKnows } from "./wording.js";

const [TILES, ROWS_AT_A_TIME] = [4, 30];
const PASSING_FAULTS = ["unreachable", "silent", "no_token", "cannot_start"];
const FIX = { enableHighAccuracy: true, maximumAge: 10_000, timeout: 60_000 };

const setup = JSON.parse($("setup").textContent);
const engine = setup.files ? deviceEngine(setup) : remoteEngine(setup);
const notebook = new Notebook();
const state = { model: setup.model, open: null, rows: ROWS_AT_A_TIME, offline: null, warning: null };

/** A setting that outlives the page, where the browser allows it. */
function remembered(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`leaflab ${name}`, value);
    return localStorage.getItem(`leaflab ${name}`);
  } catch {
    return null;
  }
}

/** The model that answered, with today's words and classes if it was for the same crop. */
function modelOf(entry) {
  const then = notebook.models.get(entry.model);
  const now = then.dataset === state.model.dataset ? state.model : then;
  const choices = new Set([...now.classes, ...then.classes, entry.label?.disease]);
  return { ...then, words: now.words, names: { ...now.names, ...then.names }, choices: [...choices].filter(Boolean) };
}

function drawFrame() {
  const { model } = state;
  const languages = languagesOf(model);
  const language = bestLanguage([$("language").value, remembered("language"), ...navigator.languages], languages);
  setLanguage(language);
  fill($("language"), languages.map((tag) => new Option(languageName(tag), tag, false, tag === language)));
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = say(node.dataset.text);
  for (const name of ["placeholder", "aria-label"]) $("plot").setAttribute(name, say("plot"));
  document.title = `leaflab ${subjectOf(model)}`;
  fill($("subject"), subjectOf(model));
  fill($("offline"), state.offline && say(state.offline));
  fill($("privacy"), say(setup.files ? "on_device" : "on_server"));
  const classes = model.classes.map((name) => element("li", {}, nameOf(model, name)));
  fill($("about"), paragraph(whatItKnows(model)), element("ul", {}, classes), paragraph(`${model.model} · ${model.id}`, { className: "quiet" }));
}

function drawNotebook() {
  const entries = notebook.newestFirst();
  fill($("warnings"), [...warningsOf(state.model), notebook.hasUnsaved && "unsaved", state.warning].filter(Boolean).map(warning));
  $("notebook").hidden = $("recent").hidden = !entries.length;
  $("more").hidden = entries.length <= state.rows;
  fill($("count"), say("notebook", entries.length));
  fill($("plots"), [...new Set(entries.map((entry) => entry.plot))].filter(Boolean).map((plot) => new Option(plot)));
  const newest = (count, shape) =>
    entries.slice(0, count).map((entry) => shape(entry, modelOf(entry), entry.id === state.open, () => open(entry.id)));
  const onclick = () => $("notebook").scrollIntoView();
  fill($("recent"), newest(TILES, entryTile), element("button", { id: "to-notebook", onclick }, say("notebook", entries.length)));
  fill($("entries"), newest(state.rows, entryRow));
  const clear = () => remove(entries.map((entry) => entry.id), say("clear_sure", entries.length));
  fill(
    $("exports"),
    batchesOf(notebook).map(exportButton),
    paragraph(say("export_note"), { className: "quiet" }),
    element("button", { id: "clear", className: "danger", onclick: clear }, say("clear")),
  );
}

function exportButton(batch) {
  async function onclick({ target }) {
    target.disabled = true;
    state.warning = await download(batch, notebook).then(() => null, () => "export_failed");
    drawNotebook();
  }
  const name = `${subjectOf(modelOf(batch.entries[0]))} ${batch.part}`.trim();
  const checked = batch.entries.filter((entry) => entry.label).length;
  return element("button", { className: "export", onclick }, say("export", name, batch.entries.length, checked));
}

async function drawCard() {
  const id = state.open;
  const photo = notebook.entries.has(id) && (await notebook.photo(id));
  if (id !== state.open) return;
  const entry = notebook.entries.get(id);
  const act = { change: (changes) => change(id, changes), retry: () => retry(id), remove: () => remove([id], say("remove_sure")) };
  const { tone, parts } = entry
    ? entryCard(entry, photo, modelOf(entry), entry.model === state.model.id, act)
    : welcomeCard(state.model);
  Object.assign($("card").dataset, { tone, status: entry?.answer?.status ?? entry?.fault ?? tone });
  fill($("card"), parts);
}

function draw() {
  drawFrame();
  drawNotebook();
  return drawCard();
}

async function open(id) {
  state.open = id;
  await draw();
  scrollTo(0, 0);
}

async function change(id, changes, more) {
  await notebook.change(id, changes, more);
  drawNotebook();
  // Redrawing the card for another entry, or for a plot's name, would interrupt the scout.
  if (id === state.open && !("plot" in changes)) await drawCard();
}

async function remove(ids, question) {
  if (!confirm(question)) return;
  await notebook.remove(ids);
  await open(null);
}

function adopt(model) {
  if (JSON.stringify(model) === JSON.stringify(state.model)) return;
  state.model = model;
  draw();
}

/** A photo is stored before it is looked at, so that no failure can lose it. */
async function add(files, takenHere) {
  navigator.storage?.persist?.();
  const plot = $("plot").value.trim();
  for (const [index, chosen] of files.entries()) {
    // A copy: the gallery may withdraw its own file.
    const file = new Blob([await new Response(chosen).arrayBuffer().catch(() => "")], { type: chosen.type });
    const time = takenHere ? Date.now() : chosen.lastModified;
    const entry = { id: newId(), time, zone: -new Date(time).getTimezoneOffset(), plot, bytes: file.size, model: state.model.id };
    await notebook.put(entry, { photo: { file }, model: state.model });
    // A photo from the gallery may have been taken anywhere.
    if (takenHere && $("locate").checked) locate((position) => change(entry.id, { position }));
    if (index === 0) await open(entry.id);
    else drawNotebook();
    answerWaiting();
  }
}

function locate(onFix) {
  const report = (key) => {
    state.warning = key;
    drawNotebook();
  };
  navigator.geolocation.getCurrentPosition(
    ({ coords }) => {
      report(null);
      onFix([coords.latitude, coords.longitude]);
    },
    () => report("no_position"),
    FIX,
  );
}

let answering = false;

/** One photo at a time, oldest first: a phone has no memory for several at their full size. */
async function answerWaiting() {
  if (answering) return;
  answering = true;
  const waiting = () => notebook.newestFirst().filter((entry) => !entry.answer && !entry.fault).pop();
  for (let entry; (entry = waiting()); ) {
    remembered("answering", entry.id);
    await answerOne(entry.id);
  }
  answering = false;
}

const looksOf = (picture) => ({ thumbnail: thumbnailOf(picture), aspect: picture.width / picture.height });

async function answerOne(id) {
  let picture, looks;
  try {
    const { file } = await notebook.photo(id);
    picture = await decode(file).catch((fault) => fault);
    if (!(picture instanceof Fault)) looks = looksOf(picture);
    const { model, answer, layers, shown } = await engine.answer(file, picture);
    if (shown) looks = looksOf(await decode(shown));
    adopt(model);
    await change(id, { ...looks, answer, model: model.id }, { model, photo: { file, shown, layers: paintLayers(layers) } });
  } catch (error) {
    if (!(error instanceof Fault)) console.error(error);
    await change(id, { ...looks, fault: error instanceof Fault ? error.code : "failed" });
  } finally {
    picture?.close?.();
  }
}

/** The chosen entry, and all that failed for a cause that may have passed. */
async function retry(chosen) {
  for (const { id, fault } of notebook.newestFirst()) {
    if (id === chosen || PASSING_FAULTS.includes(fault)) await change(id, { fault: null });
  }
  answerWaiting();
}

function listen() {
  for (const input of [$("camera"), $("file")]) {
    input.onchange = () => {
      add([...input.files], input === $("camera"));
      input.value = ""; // so that the same file can be chosen again
    };
  }
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", name === "dragover");
      if (name === "drop") add([...event.dataTransfer.files], false);
    });
  }
  $("plot").oninput = () => remembered("plot", $("plot").value);
  $("locate").onchange = () => {
    remembered("locate", $("locate").checked);
    state.warning = null;
    if ($("locate").checked) locate(() => {}); // the browser asks now, not in the middle of a photo
    else drawNotebook();
  };
  $("language").onchange = () => {
    remembered("language", $("language").value);
    draw();
  };
  $("more").onclick = () => {
    state.rows += ROWS_AT_A_TIME;
    drawNotebook();
  };
  $("update").onclick = () => location.reload();
  addEventListener("beforeinstallprompt", (offer) => {
    $("install").hidden = false;
    $("install").onclick = () => offer.prompt().then(() => ($("install").hidden = true));
  });
  addEventListener("beforeunload", (event) => notebook.hasUnsaved && event.preventDefault());
  addEventListener("online", () => retry());
  document.addEventListener("visibilitychange", () => document.hidden || engine.describe().then(adopt, () => {}));
}

async function prepareOffline() {
  const report = (key) => {
    state.offline = key;
    fill($("offline"), say(key));
  };
  report("downloading");
  await engine.started().catch(() => {}); // first, so that the model is downloaded only once
  report(await keepOffline(() => ($("update").hidden = false)).then(() => "offline", () => "not_offline"));
}

async function start() {
  await notebook.open(() => drawNotebook());
  // A photo that took the browser down must not do so again at every start.
  const last = notebook.entries.get(remembered("answering"));
  if (last && !last.answer && !last.fault) await notebook.change(last.id, { fault: "failed" });
  $("plot").value = remembered("plot") ?? "";
  $("locating").hidden = !isSecureContext;
  $("locate").checked = isSecureContext && remembered("locate") === "true";
  listen();
  await draw();
  $("starting").hidden = true;
  for (const part of document.querySelectorAll("main, footer")) part.hidden = false;
  retry();
  if (setup.installable) prepareOffline();
  else engine.started().catch(() => {});
}

start();
