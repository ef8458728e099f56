// One entry of the notebook, in full and as a row of the list.

import { element, paragraph } from "./elements.js";
import { figureOf } from "./picture.js";
import { adviceFor, gradeOf, knowsKind, nameOf, percent, say, subjectOf, timeOf, whatItKnows } from "./wording.js";

const GUESSES = 3;
const FINAL_FAULTS = ["unreadable", "too_large"];

const canRetry = (entry) => Boolean(entry.fault) && !FINAL_FAULTS.includes(entry.fault);

/** A file of the first format gives no reason, and a cut-off leaf is none for declining. */
const reasonOf = ({ reason }) => (reason && reason !== "cut_off" ? reason : "unfamiliar");

/** { tone, above, headline }: the colour, and the words that say the same without it. */
function modelsVerdict({ answer, fault }, model) {
  if (!answer) return { tone: fault ? "doubt" : "waiting", headline: say(fault ? "no_answer" : "waiting") };
  if (answer.leaves) return { tone: "answered", headline: say("leaves", answer.leaves.length) };
  if (answer.status === "ok") {
    const tone = toneOf(model, answer.disease);
    return { tone, above: say(tone), headline: nameOf(model, answer.disease) };
  }
  const why = answer.status === "unsure" ? "unsure" : reasonOf(answer);
  return { tone: "doubt", above: say("declined"), headline: say(why) };
}

function verdictOf(entry, model) {
  const { label, answer } = entry;
  if (!label) return modelsVerdict(entry, model);
  const above = say(label.disease === answer?.disease ? "confirmed" : "corrected");
  return { tone: toneOf(model, label.disease), above, headline: nameOf(model, label.disease) };
}

function toneOf({ healthy }, disease) {
  return !healthy.length ? "answered" : healthy.includes(disease) ? "healthy" : "diseased";
}

function layout({ tone, above, headline }, ...body) {
  const title = element("h2", { id: "headline", dir: "auto" }, headline);
  const verdict = element("div", { id: "verdict" }, above && paragraph(above), title);
  return { tone, parts: [verdict, element("div", { className: "stack" }, body)] };
}

export function welcomeCard(model) {
  return layout({ tone: "welcome", headline: say("welcome") }, paragraph(say("how")), paragraph(whatItKnows(model)));
}

export function warningsOf(model) {
  return [model.synthetic && "synthetic", model.failed_gates?.length && "failed_gates"].filter(Boolean);
}

export const warning = (key) => paragraph(say(key), { className: "warning", id: key });

/** `model` is the one that answered, and `act` has change(changes), retry() and remove(). */
export function entryCard(entry, photo, model, isCurrentModel, act) {
  const { answer, label } = entry;
  const diagnosis = label?.disease ?? (answer?.status === "ok" && !answer.leaves && answer.disease);
  const advice = diagnosis && adviceFor(model, diagnosis);
  const overruled = label && answer && (answer.status !== "ok" || answer.disease !== label.disease);
  const earlier = [say("other_model", model.model, subjectOf(model)), ...warningsOf(model).map((key) => say(key))];
  return layout(
    verdictOf(entry, model),
    entry.fault && paragraph(say(entry.fault), { id: "detail" }),
    canRetry(entry) && element("button", { id: "retry", className: "primary", onclick: act.retry }, say("retry")),
    overruled ? paragraph(say("model_said", modelsVerdict(entry, model).headline)) : answer && findings(answer, model),
    answer && !isCurrentModel && paragraph(earlier.join(" "), { id: "earlier", className: "warning" }),
    advice && element("div", { id: "advice" }, element("h3", {}, say("advice")), paragraph(advice)),
    entry.thumbnail && photo && figureOf(entry, photo),
    entry.thumbnail && (answer || entry.fault) && labelling(entry, model, act),
    paragraph([timeOf(entry), entry.position?.map((degrees) => degrees.toFixed(5)).join(", ")].filter(Boolean).join(" · "), { className: "quiet" }),
    element("button", { id: "remove", className: "danger", onclick: act.remove }, say("remove")),
  );
}

function findings(answer, model) {
  if (answer.leaves) return leafList(answer.leaves, model);
  if (answer.status === "unknown") {
    const reason = reasonOf(answer);
    const needsPlainGround = reason === "unfamiliar" && !knowsKind(model, "field");
    return [paragraph(say(needsPlainGround ? "plain_try" : `${reason}_try`), { id: "detail" }), paragraph(whatItKnows(model), { id: "knows" })];
  }
  return [
    answer.status === "unsure" && doubts(answer, model),
    element("dl", { id: "facts", className: "stack" }, facts(answer, model)),
    answer.reason === "cut_off" && warning("cut_off"),
  ];
}

const shareOf = (answer) => say("lesion_share", (100 * answer.lesion_share).toFixed(1));

function facts(answer, model) {
  const fact = (id, value, note) =>
    element("div", {}, element("dt", {}, say(id)), element("dd", { id }, value, note && element("small", {}, note)));
  const sure = answer.status === "ok";
  const graded = sure && answer.severity != null && !model.healthy.includes(answer.disease);
  return [
    sure && fact("confidence", percent(answer.confidence)),
    graded && fact("severity", gradeOf(model, answer.severity), say("grade_confidence", percent(answer.severity_confidence))),
    answer.lesion_share != null && fact("lesions", shareOf(answer), say("lesion_count", answer.lesions)),
  ];
}

function doubts(answer, model) {
  const needed = model.kinds.find((kind) => kind.name === answer.kind).unsure_below;
  const spotted = model.healthy.includes(answer.disease) && answer.lesion_share > model.lesion_rule?.MOST_ON_HEALTHY;
  const doubt = answer.reason === "no_leaf" ? "unsure_no_leaf" : spotted ? "unsure_spotted" : "unsure_odd";
  const why = answer.confidence < needed ? say("unsure_low", percent(answer.confidence), percent(needed)) : say(doubt);
  const chanceOf = (name) => answer.chances[model.classes.indexOf(name)];
  const likeliest = [...model.classes].sort((one, other) => chanceOf(other) - chanceOf(one)).slice(0, GUESSES);
  const listed = answer.shortlist.length > 0;
  const guess = (name) => element("li", {}, nameOf(model, name), element("b", {}, percent(chanceOf(name))));
  return [
    element("div", {}, element("h3", {}, say(listed ? "shortlist" : "guesses")), element("ol", { id: "guesses" }, (listed ? answer.shortlist : likeliest).map(guess))),
    paragraph(`${why} ${say("unsure_try")}`, { id: "detail" }),
  ];
}

function leafList(leaves, model) {
  const row = (answer, index) =>
    element("li", {}, `${index + 1}. ${modelsVerdict({ answer }, model).headline}`, answer.status !== "unknown" && answer.lesion_share != null && element("b", {}, shareOf(answer)));
  return element("ol", { id: "leaves" }, leaves.map(row));
}

/** Confirming a diagnosis confirms no grade: the scout gives that apart, or not at all. */
function labelling({ answer, label, plot }, model, { change }) {
  const field = (key, control) => element("label", {}, element("small", {}, say(key)), control);
  function choice(id, values, wording, chosen, onChoice) {
    const options = values.map((value) => new Option(wording(model, value), value, false, value === chosen));
    const onchange = ({ target }) => onChoice(target.value || undefined);
    return field(id, element("select", { id, onchange }, new Option(say("unchecked"), ""), options));
  }
  const diagnose = (disease) => change({ label: disease && { disease } });
  const gradable = label && model.grades.length > 0 && !model.healthy.includes(label.disease);
  const confirmable = !label && answer?.status === "ok" && !answer.leaves;
  const onchange = ({ target }) => change({ plot: target.value.trim() });
  return [
    confirmable && element("button", { id: "confirm", onclick: () => diagnose(answer.disease) }, say("confirm")),
    // A photo of several leaves has no one diagnosis to learn from.
    !answer?.leaves && choice("label", model.choices, nameOf, label?.disease, diagnose),
    gradable && choice("label_grade", model.grades, gradeOf, label.severity, (severity) => change({ label: { ...label, severity } })),
    field("entry_plot", element("input", { id: "entry-plot", value: plot, maxLength: 100, dir: "auto", onchange })),
  ];
}

export function entryTile(entry, model, isOpen, onclick, ...children) {
  const thumbnail = entry.thumbnail ? element("img", { src: entry.thumbnail, alt: "" }) : element("span", { className: "blank" });
  const { tone, headline } = verdictOf(entry, model);
  const button = element("button", { onclick, title: headline }, thumbnail, children);
  button.dataset.tone = tone;
  button.setAttribute("aria-current", isOpen);
  return button;
}

export function entryRow(entry, model, isOpen, onclick) {
  const { above, headline } = verdictOf(entry, model);
  const notes = [entry.plot, timeOf(entry), entry.label && above].filter(Boolean).join(" · ");
  return element("li", {}, entryTile(entry, model, isOpen, onclick, element("span", {}, headline, element("small", {}, notes))));
}
