// What a lesion map measures: core/lesions.py, to which tests/app/test_rules.py holds it.
// `rule` has that module's constants.

export const [GROUND, LEAF, LESION] = [0, 1, 2];

/** Each pixel's likeliest code, from logits of (1, 3, height, width). */
export function lesionMap({ data, dims: [, , height, width] }) {
  const size = height * width;
  const levels = new Uint8Array(size).map((_, at) => {
    const leaf = data[size + at], lesion = data[2 * size + at];
    return Math.max(leaf, lesion) > data[at] ? (lesion > leaf ? LESION : LEAF) : GROUND;
  });
  return { width, height, levels };
}

/** { share, count }, or the { fault } for which there are none. */
export function measure(found, rule) {
  const area = found.levels.reduce((count, code) => count + (code !== GROUND), 0);
  if (area < rule.LEAST_LEAF * found.levels.length) return { fault: "no_leaf" };
  if (isCutOff(found, rule)) return { fault: "cut_off" };
  const areas = regions(found, (code) => code === LESION).map((region) => region.length);
  return {
    share: areas.reduce((sum, one) => sum + one, 0) / area,
    count: areas.filter((one) => one >= rule.LEAST_LESION * area).length,
  };
}

/** The part of the photo that holds the leaves of an upright map; null if that is nearly all. */
export function leafWindow(found, photo, rule) {
  const things = regions(found, (code) => code !== GROUND);
  const largest = things.reduce((most, thing) => Math.max(most, thing.length), 0);
  const cells = things.filter((thing) => thing.length >= rule.LEAST_BESIDE_LARGEST * largest).flat();
  const span = (places) => [places.reduce((a, b) => Math.min(a, b)), places.reduce((a, b) => Math.max(a, b)) + 1];
  const across = span(cells.map((at) => at % found.width));
  const down = span(cells.map((at) => Math.floor(at / found.width)));
  if ((across[1] - across[0]) * (down[1] - down[0]) >= rule.FULL_FRAME * found.levels.length) return null;
  const scaled = ([first, end], side) => [Math.floor((first * photo[side]) / found[side]), Math.ceil((end * photo[side]) / found[side])];
  const [[left, right], [top, bottom]] = [scaled(across, "width"), scaled(down, "height")];
  return { left, top, width: right - left, height: bottom - top };
}

/** The places of each region's pixels, which touch at a side or a corner. */
function regions({ width, height, levels }, isMarked) {
  const unseen = levels.map(isMarked);
  const found = [];
  for (let seed = unseen.indexOf(1); seed >= 0; seed = unseen.indexOf(1, seed)) {
    const region = [seed];
    unseen[seed] = 0;
    for (const at of region) {
      const x = at % width, y = Math.floor(at / width);
      for (let row = Math.max(y - 1, 0); row <= Math.min(y + 1, height - 1); row++) {
        for (let column = Math.max(x - 1, 0); column <= Math.min(x + 1, width - 1); column++) {
          if (unseen[row * width + column]) region.push(row * width + column);
          unseen[row * width + column] = 0;
        }
      }
    }
    found.push(region);
  }
  return found;
}

function isCutOff({ width, height, levels }, { MOST_CONTACT }) {
  const [inRow, inColumn] = [new Uint32Array(height), new Uint32Array(width)];
  levels.forEach((code, at) => {
    if (code === GROUND) return;
    inRow[Math.floor(at / width)]++;
    inColumn[at % width]++;
  });
  const touches = (lines, across) => Math.max(lines[0], lines[lines.length - 1]) > MOST_CONTACT * across.filter(Boolean).length;
  return touches(inRow, inColumn) || touches(inColumn, inRow);
}

/** For each grade, the log of the chance that the true share lies within its limits. */
export function gradeEvidence(share, limits, { SHARE_FLOOR, SHARE_SPREAD, LEAST_EVIDENCE }) {
  const beyond = (limit) => Math.log((share + SHARE_FLOOR) / (limit + SHARE_FLOOR)) / SHARE_SPREAD;
  const above = [1, ...limits.map((limit) => 1 / (1 + Math.exp(-beyond(limit)))), 0];
  return above.slice(1).map((next, grade) => Math.log(LEAST_EVIDENCE + above[grade] - next));
}
