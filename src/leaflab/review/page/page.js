// A photo counts as decided only once the server has written the decision to the table.

const PAGE = 60;
const PICKED_AT_ONCE = 20; // unlabelled photos after the first page, so that each lot learns from the last
const NONE = { disease: "", severity: "", exclude: false };
const ABOUT = {
  wrong: "The most doubtful labels come first. The guess may be the one that is wrong. Test photos are not shown.",
  unlabelled: "The photos that would teach most come first. A guess is no label until you confirm it.",
  decided: "Your decisions, the latest first.",
};
const $ = (id) => document.getElementById(id);

let state, names, queue, cards;
let at = 0;
let ranking = false, decidedSinceRanking = false;
const undoable = [];
const saving = new Map(); // by photo, so that its changes reach the server in order

async function ask(path, body) {
  // With keepalive, a decision is still sent when the page is closed or reloaded at once.
  const options = body ? { method: "POST", body: JSON.stringify(body), keepalive: true } : {};
  const response = await fetch(path, { ...options, cache: "no-store" }).catch(() => {
    throw new Error("leaflab review has stopped. Start it again, and open its new address");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  // A new class comes last, so that no other's key changes under the fingers.
  const classes = [...new Set([...(state?.classes ?? []), ...answer.classes])];
  state = { ...state, ...answer, classes };
  names = new Map(state.names);
}

function complain(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
}

const shown = (name) => names.get(name) ?? name;
const decisionOf = (digest) => state.decisions[digest] ?? NONE;
const labelOf = (digest) => decisionOf(digest).disease || state.photos[digest].label;

// `change` turns the photo's decision into the next one.
function save(digest, change, remember = true) {
  const send = async () => {
    const before = decisionOf(digest);
    try {
      await ask("decide", { digest, before, after: change(before) });
      if (remember) undoable.push({ digest, before, queue });
      decidedSinceRanking = true;
      complain("");
    } catch (error) {
      await ask("decisions").catch(() => {});
      select(cards.findIndex((card) => card.digest === digest));
      complain(`Not saved: ${error.message}.`);
    }
  };
  const sent = saving.has(digest) ? saving.get(digest).then(send) : send();
  saving.set(digest, sent);
  sent.then(() => {
    if (saving.get(digest) === sent) saving.delete(digest);
    draw();
  });
}

function decide(change) {
  if (!cards[at] || ranking) return;
  save(cards[at].digest, (before) => ({ ...before, ...change }));
  move(1);
}

function label(disease) {
  if (!disease || !cards[at]) return;
  // A grade belongs to the disease that it was given for.
  decide(disease === labelOf(cards[at].digest) ? { disease, exclude: false } : { ...NONE, disease });
}

function confirm() {
  if (cards[at]) label(labelOf(cards[at].digest) || cards[at].guess);
}

async function undo() {
  await Promise.all(saving.values());
  const last = undoable.pop();
  if (!last) return;
  save(last.digest, () => last.before, false);
  if (last.queue !== queue) open(last.queue);
  select(cards.findIndex((card) => card.digest === last.digest));
}

function open(name) {
  queue = name;
  history.replaceState(null, "", `#${name}`);
  const decided = Object.keys(state.decisions).filter((digest) => state.photos[digest]);
  cards = state.queues[name] ?? decided.reverse().map((digest) => ({ digest }));
  $("grid").replaceChildren();
  at = 0;
  select(cards.findIndex((card) => !state.decisions[card.digest]));
}

async function rankAgain() {
  ranking = true;
  draw();
  await Promise.all(saving.values());
  await ask("rank", {}).catch((error) => complain(`${error.message}.`));
  ranking = decidedSinceRanking = false;
}

// The photos on show stay where they are; those that follow are picked with the latest labels.
async function pickMore() {
  if (ranking) return;
  if (queue === "unlabelled" && (decidedSinceRanking || saving.size)) {
    await rankAgain();
    if (queue !== "unlabelled") return;
    const kept = cards.slice(0, $("grid").children.length), digests = new Set(kept.map((card) => card.digest));
    cards = [...kept, ...state.queues.unlabelled.filter((card) => !digests.has(card.digest))];
  }
  showMore();
  draw();
}

async function move(step) {
  const count = $("grid").children.length;
  if (at + step >= count && count < cards.length) await pickMore();
  if (!ranking) select(at + step);
}

function showMore() {
  const count = $("grid").children.length;
  cards.slice(count, count + (queue === "unlabelled" && count ? PICKED_AT_ONCE : PAGE)).forEach(({ digest }, index) => {
    const figure = $("card").content.firstElementChild.cloneNode(true);
    figure.id = digest;
    figure.querySelector("img").src = `small/${digest}`;
    figure.querySelector("small").textContent = figure.title = state.photos[digest].path;
    figure.onclick = () => (at === count + index ? zoom(true) : select(count + index));
    $("grid").append(figure);
  });
}

function select(index) {
  if (index >= 0) at = Math.min(index, Math.max(0, cards.length - 1));
  while ($("grid").children.length <= at && cards[at]) showMore();
  draw();
  $("grid").children[at]?.scrollIntoView({ block: "nearest" });
}

function zoom(on) {
  $("zoom").hidden = !on || !cards[at];
  $("zoom").classList.remove("close");
  select(at);
}

function caption({ digest, guess }) {
  const own = state.photos[digest].label, decision = decisionOf(digest);
  const grade = decision.severity || state.photos[digest].grade;
  const title = (shown(labelOf(digest)) || "No label") + (grade ? `, severity ${grade}` : "");
  if (saving.has(digest)) return [title, "Saving…"];
  if (decision.exclude) return [title, "✕ Excluded"];
  if (decision === NONE) return [title, guess && shown(guess) !== shown(own) ? `Guess: ${shown(guess)}` : ""];
  if (!own) return [title, "✓ Labelled"];
  return [title, shown(own) === shown(labelOf(digest)) ? "✓ Confirmed" : `✓ Was ${shown(own)}`];
}

function draw() {
  [...$("grid").children].forEach((figure, index) => {
    const decision = decisionOf(cards[index].digest), [title, note] = caption(cards[index]);
    figure.querySelector("b").textContent = title;
    figure.querySelector("span").textContent = note;
    figure.className = `${decision === NONE ? "" : "decided"} ${decision.exclude ? "excluded" : ""}`;
    figure.ariaSelected = index === at;
  });
  for (const button of document.querySelectorAll("[data-queue]")) {
    const name = button.dataset.queue;
    const waiting = state.queues[name]?.filter((card) => !state.decisions[card.digest] && (name !== "wrong" || card.disputed));
    button.firstElementChild.textContent = `(${(waiting ?? Object.keys(state.decisions)).length})`;
    button.ariaPressed = name === queue;
  }
  $("more").hidden = $("grid").children.length >= cards.length;
  $("saved").textContent = ranking ? "Ranking…" : saving.size ? "Saving…" : `Decisions are saved in ${state.table}`;
  $("undo").disabled = !undoable.length && !saving.size;
  drawChoices(cards[at]);
}

function drawChoices(card) {
  const current = card ? labelOf(card.digest) : "";
  const zoomed = card && !$("zoom").hidden;
  const about = zoomed ? [...caption(card), state.photos[card.digest].path].filter(Boolean).join(" · ") : ABOUT[queue];
  $("about").textContent = card ? about : "There are no photos in this queue.";
  if (zoomed) $("zoom").firstElementChild.src = `large/${card.digest}`;
  $("grid").setAttribute("aria-activedescendant", card?.digest ?? "");
  $("confirm").lastElementChild.textContent = current || !card?.guess ? "Confirm label" : "Confirm guess";
  $("confirm").disabled = !current && !card?.guess;
  $("clear").hidden = !state.decisions[card?.digest];
  $("enlarge").ariaPressed = Boolean(zoomed);
  $("grade").disabled = !current;
  $("grade").value = card ? decisionOf(card.digest).severity || state.photos[card.digest].grade : "";
  if ($("classes").dataset.all !== JSON.stringify(state.classes)) drawClasses();
  state.classes.forEach((name, index) => $("classes").children[index].classList.toggle("guess", name === card?.guess));
}

function drawClasses() {
  $("classes").dataset.all = JSON.stringify(state.classes);
  $("classes").replaceChildren(...state.classes.map((name, index) => {
    const button = document.createElement("button");
    if (index < 10) button.appendChild(document.createElement("kbd")).textContent = (index + 1) % 10;
    button.append(` ${shown(name)}`);
    button.onclick = () => label(name);
    return button;
  }));
  $("known").replaceChildren(...state.classes.map((name) => new Option(shown(name))));
}

function askName() {
  $("name").value = $("naming").returnValue = "";
  if (cards[at]) $("naming").showModal();
}

$("naming").onclose = () => {
  const typed = $("name").value.trim();
  const known = state.classes.find((name) => shown(name).toLowerCase() === typed.toLowerCase());
  if ($("naming").returnValue) label(known ?? typed);
  $("grid").focus({ preventScroll: true });
};

const columns = () => ($("zoom").hidden ? getComputedStyle($("grid")).gridTemplateColumns.split(" ").length : 1);
const KEYS = {
  arrowleft: () => move(-1),
  arrowright: () => move(1),
  arrowup: () => move(-columns()),
  arrowdown: () => move(columns()),
  enter: confirm,
  x: () => decide({ ...NONE, exclude: true }),
  z: () => zoom($("zoom").hidden),
  escape: () => zoom(false),
  u: undo,
  n: askName,
};

document.onkeydown = (event) => {
  const key = event.key.toLowerCase(), command = event.ctrlKey || event.metaKey;
  if (!cards || $("naming").open || event.target.matches("select")) return;
  if (key === "enter" && event.target.matches("button")) return;
  let action = /^\d$/.test(key) ? () => label(state.classes[(Number(key) + 9) % 10]) : KEYS[key];
  if (command || event.altKey) action = command && key === "z" ? undo : null;
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not confirm photos that nobody has looked at.
  if (!event.repeat || key.startsWith("arrow")) action();
};

// After a click, Enter confirms again, and does not repeat the button.
document.onclick = (event) => event.detail && event.target.closest("button")?.blur();
$("confirm").onclick = confirm;
$("exclude").onclick = KEYS.x;
$("enlarge").onclick = KEYS.z;
$("undo").onclick = undo;
$("other").onclick = askName;
$("clear").onclick = () => decide(NONE);
$("more").onclick = pickMore;
$("grade").onchange = () => {
  const { digest } = cards[at], severity = $("grade").value;
  save(digest, () => ({ disease: labelOf(digest), severity, exclude: false }));
  $("grade").blur();
};
$("zoom").onclick = ({ offsetX, offsetY }) => {
  const frame = $("zoom");
  if (frame.classList.toggle("close")) frame.scrollTo(3 * offsetX - frame.clientWidth / 2, 3 * offsetY - frame.clientHeight / 2);
};
$("rank").onclick = async () => {
  await rankAgain();
  open(queue);
};
for (const button of document.querySelectorAll("[data-queue]")) button.onclick = () => open(button.dataset.queue);

try {
  await ask("state");
  $("grading").hidden = !state.grades.length;
  $("grade").replaceChildren(new Option("as labelled", ""), ...state.grades.map((grade) => new Option(grade, grade)));
  const wanted = location.hash.slice(1);
  open(Object.hasOwn(ABOUT, wanted) ? wanted : state.queues.unlabelled.length ? "unlabelled" : "wrong");
  // Another tab, or a spreadsheet, may have changed the table meanwhile.
  window.onfocus = () => ask("decisions").then(draw, (error) => complain(`${error.message}.`));
} catch (error) {
  complain(`${error.message}.`);
}
