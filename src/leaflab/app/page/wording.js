// Answers in words: the page's language, the owner's names and advice, scales and percentages.

import { TEXT } from "./text.js";

const OWN_LANGUAGES = ["en", "zh"];
const primary = (tag) => tag.toLowerCase().split("-")[0];

export let language = "en";

export function setLanguage(tag) {
  document.documentElement.lang = language = tag;
}

/** The page's two, and those of the owner's table. */
export function languagesOf(model) {
  const owners = Object.keys(model.words).filter(Boolean);
  return [...OWN_LANGUAGES.filter((own) => !owners.some((tag) => primary(tag) === own)), ...owners].sort();
}

export function bestLanguage(wanted, offered) {
  const fits = (tag) => offered.find((one) => one === tag.toLowerCase()) ?? offered.find((one) => primary(one) === primary(tag));
  return [...wanted, "en"].filter(Boolean).map(fits).find(Boolean);
}

export function languageName(tag) {
  return Intl.DisplayNames ? new Intl.DisplayNames(tag, { type: "language" }).of(tag) : tag;
}

export function say(key, ...values) {
  return TEXT[key][primary(language) === "zh" ? 1 : 0].replace(/\{(\d)\}/g, (_, index) => values[index]);
}

/** Rounded down, so that 94.9 % never seems to reach a threshold of 95 %. */
export function percent(share) {
  const whole = (number) => say("percent", number);
  if (share > 0.99) return say("over", whole(99));
  return share < 0.01 ? say("under", whole(1)) : whole(Math.floor(100 * share + 1e-9));
}

const spaced = (name) => name.replace(/___/g, ": ").replace(/_+/g, " ").trim();

function ownersText(model, name, column, languages) {
  return languages.map((tag) => model.words[tag]?.[name]?.[column]).find(Boolean);
}

export function nameOf(model, name) {
  return ownersText(model, name, "name", [language, ""]) ?? model.names[name] ?? spaced(name);
}

/** Advice in another language is better than none. */
export function adviceFor(model, name) {
  return ownersText(model, name, "advice", [language, "", ...Object.keys(model.words)]);
}

export function subjectOf(model) {
  const subject = model.crop ?? model.dataset;
  return ownersText(model, subject, "name", [language, ""]) ?? spaced(subject);
}

export const knowsKind = (model, name) => model.kinds.some((kind) => kind.name === name);

export function whatItKnows(model) {
  const [lab, field] = [knowsKind(model, "lab"), knowsKind(model, "field")];
  const kinds = lab && field ? "knows_both" : lab ? "knows_lab" : field && "knows_field";
  return `${say(model.crop ? "knows_crop" : "knows_dataset", subjectOf(model))} ${kinds ? say(kinds) : ""}`.trim();
}

export function gradeOf(model, grade) {
  const { grades, severity_limits: limits } = model;
  const named = grades.every((name) => Number.isFinite(Number(name)))
    ? say("grade_number", grade, grades[grades.length - 1])
    : say("grade_name", grade, grades.join(" < "));
  if (!limits.length) return named;
  const index = grades.indexOf(grade);
  const [low, high] = [index - 1, index].map((at) => Number((100 * limits[at]).toPrecision(4)));
  if (index === 0) return say(high ? "grade_lowest" : "grade_none", named, high);
  return index === limits.length ? say("grade_highest", named, low) : say("grade_between", named, low, high);
}

export function timeOf(entry) {
  const style = { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  return new Date(entry.time).toLocaleString(language, style);
}
