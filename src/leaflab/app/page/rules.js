// From the network's outputs to an answer: `decide` of inference/prediction.py, with its tasks.
// tests/app/test_rules.py holds the two to one table.

import { gradeEvidence, LESION, lesionMap, measure } from "./lesions.js";

const REASONS = ["no_leaf", "other_crop", "blurred", "dark", "unfamiliar"];

const argmax = (values) => values.reduce((best, value, index) => (value > values[best] ? index : best), 0);

function softmax(logits) {
  const top = Math.max(...logits);
  const weights = logits.map((logit) => Math.exp(logit - top));
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

/** `outputs` are the graph's tensors for one photo. */
export function decide(outputs, model) {
  const kind = model.kinds[outputs.kind ? argmax(outputs.kind.data) : 0];
  const logitsOf = (task) => Array.from(outputs[task].data, (logit) => logit / (kind.temperatures[task] ?? 1));
  const chances = softmax(logitsOf("disease"));
  const best = argmax(chances);
  const answer = { disease: model.classes[best], confidence: chances[best], chances, kind: kind.name, reason: null, shortlist: [] };

  const rule = model.lesion_rule;
  const found = model.lesions ? measure(lesionMap(outputs.lesions), rule) : {};
  const healthy = model.healthy.includes(answer.disease);
  if (model.grades.length) {
    const limits = model.severity_limits;
    const evidence = found.share != null && limits.length ? gradeEvidence(found.share, limits, rule) : [];
    const possible = (grade) => (healthy ? grade === 0 : grade >= model.lowest_diseased_grade);
    const grades = softmax(logitsOf("severity").map((logit, grade) => (possible(grade) ? logit + (evidence[grade] ?? 0) : -Infinity)));
    answer.severity = model.grades[argmax(grades)];
    answer.severity_confidence = Math.max(...grades);
  }
  if (kind.shortlist_above != null) {
    const order = [...chances.keys()].sort((one, other) => chances[other] - chances[one]);
    const listed = order.filter((index) => index === best || chances[index] >= kind.shortlist_above);
    answer.shortlist = listed.map((index) => model.classes[index]);
  }

  const [strangeness] = outputs.strangeness.data;
  answer.status = "unknown";
  if (strangeness <= kind.unknown_above) {
    const usual = kind.unsure_above == null || strangeness <= kind.unsure_above;
    answer.status = usual && answer.confidence >= kind.unsure_below ? "ok" : "unsure";
  } else if (outputs.reasons) {
    answer.reason = REASONS[argmax(outputs.reasons.data)];
  }
  if (!model.lesions || answer.reason === "no_leaf") return answer;

  const contradicted = (healthy && found.share > rule.MOST_ON_HEALTHY) || found.fault === "no_leaf";
  if (answer.status === "ok" && contradicted) answer.status = "unsure";
  return { ...answer, reason: answer.reason ?? found.fault ?? null, lesion_share: found.share ?? null, lesions: found.count ?? null };
}

/** What can be laid over the upright photo, as grids of levels from 0 to 255. */
export function layersOf(outputs, answer, model, turned) {
  const [height, width] = outputs.heat_maps.dims.slice(2);
  const start = model.classes.indexOf(answer.disease) * height * width;
  const heat = outputs.heat_maps.data.slice(start, start + height * width);
  const least = Math.min(...heat);
  const range = Math.max(...heat) - least || 1;
  const layers = { heat: { width, height, levels: Uint8Array.from(heat, (value) => 255 * ((value - least) / range)) } };
  if (answer.lesion_share != null) {
    const found = lesionMap(outputs.lesions);
    layers.mask = { ...found, levels: found.levels.map((code) => (code === LESION ? 255 : 0)) };
  }
  return Object.fromEntries(Object.entries(layers).map(([name, grid]) => [name, turned ? turnClockwise(grid) : grid]));
}

function turnClockwise({ width, height, levels }) {
  const from = (index) => (height - 1 - (index % height)) * width + Math.floor(index / height);
  return { width: height, height: width, levels: levels.map((_, index) => levels[from(index)]) };
}
