// From the network's outputs to an answer: `decide` of inference/prediction.py, with its tasks.
// tests/app/test_rules.py holds the two to one table.

import { gradeEvidence, lesionMap, measure } from "./lesions.js";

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
