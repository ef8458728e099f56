const $ = (id) => document.getElementById(id);
const element = (tag, ...children) => {
  const made = document.createElement(tag);
  made.append(...children); // strings become text, never markup
  return made;
};
const readable = (name) => name.replaceAll("___", ": ").replaceAll("_", " ");
const percent = (share) =>
  share > 0.99 ? "over 99 %" : share < 0.01 ? "under 1 %" : `${Math.round(100 * share)} %`;

const WORDING = {
  busy: () => ["Looking…", ""],
  ok: (answer) => [readable(answer.disease), ""],
  unsure: () => ["Not sure", "Try a closer, sharper photo of one leaf in even light."],
  unknown: () => [
    "This doesn't look like a leaf that I know",
    "It is unlike the photos that this model learned from.",
  ],
  error: (answer) => ["No answer for this file", `The reason: ${answer.error}.`],
};

let shown = {};
let latest = 0;
let uploadLimit = Infinity;

function show(answer) {
  shown = answer;
  const { status } = answer;
  const guessed = status === "ok" || status === "unsure";
  $("card").dataset.status = status;
  [$("headline").textContent, $("detail").textContent] = WORDING[status](answer);
  $("facts").hidden = status !== "ok";
  $("graded").hidden = !answer.severity;
  $("figure").hidden = !answer.photo;
  $("toggle").hidden = $("others").hidden = !guessed;
  if (answer.photo) $("picture").src = guessed && $("show-heat").checked ? answer.heat_map : answer.photo;
  if (!guessed) return;
  $("confidence").textContent = percent(answer.confidence);
  $("severity").textContent = answer.severity ?? "";
  $("others-title").textContent = status === "ok" ? "Runners-up" : "Best guesses";
  const guesses = status === "ok" ? answer.runners_up : [answer, ...answer.runners_up];
  $("guesses").replaceChildren(
    ...guesses.map((guess) => element("li", readable(guess.disease), element("b", percent(guess.confidence)))),
  );
}

async function ask(file) {
  if (file.size > uploadLimit) return { status: "error", error: `it is larger than ${uploadLimit / 1e6} MB` };
  try {
    return await (await fetch("predict?heat_map=true", { method: "POST", body: file })).json();
  } catch {
    return { status: "error", error: "the server can't be reached" };
  }
}

async function submit(file) {
  if (!file) return;
  const turn = ++latest;
  show({ status: "busy" });
  const answer = await ask(file);
  // A slow answer for an earlier photo must not replace a later one.
  if (turn === latest) show(answer);
}

for (const input of [$("camera"), $("file")]) {
  input.addEventListener("change", () => {
    submit(input.files[0]);
    input.value = ""; // so that the same file can be chosen again
  });
}
$("show-heat").addEventListener("change", () => show(shown));
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") submit(event.dataTransfer.files[0]);
  });
}

const model = await (await fetch("model")).json();
uploadLimit = model.max_upload_bytes;
$("dataset").textContent = model.dataset;
$("synthetic").hidden = !model.synthetic;
$("classes").replaceChildren(...model.classes.map((name) => element("li", readable(name))));
