// A file to network input, by the steps of core/pixels.py. A canvas's own scaling differs from
// browser to browser and changes fine texture, which is what the network looks at.
// An image here is { width, height, data } with four bytes a pixel, like ImageData.

const MAX_PIXELS = 120e6;
const MAX_ASPECT = 4;
const REDUCING_GAP = 3;
const STRIP_ROWS = 256; // phones refuse a canvas as large as their own photos

/** A fault that the page has words for: `code` is a key of text.js. */
export class Fault extends Error {
  constructor(code) {
    super(code);
    this.code = code;
  }
}

/** The upright picture, as the browser decodes it. */
export async function decode(file) {
  const picture = await createImageBitmap(file).catch(() => {
    throw new Fault("unreadable");
  });
  if (picture.width * picture.height <= MAX_PIXELS) return picture;
  picture.close();
  throw new Fault("too_large");
}

export function canvasOf(width, height) {
  return Object.assign(document.createElement("canvas"), { width, height });
}

/** As load_photo: averaged in blocks, then shrunk bicubically to a short side of `shortSide`. */
export async function loadPhoto(file, picture, shortSide) {
  const { width, height } = picture;
  const [short, long] = [Math.min(width, height), Math.max(width, height)];
  const scale = Math.min(1, shortSide / short, (MAX_ASPECT * shortSide) / long);
  const size = [width, height].map((side) => Math.max(1, roundToEven(side * scale)));
  const ratios = [width / size[0], height / size[1]];
  const start = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const isJpeg = start[0] === 0xff && start[1] === 0xd8;
  // Pillow decodes a JPEG at a half, a quarter or an eighth of its size, which averages blocks.
  const draft = isJpeg ? [8, 4, 2, 1].find((factor) => factor <= Math.min(...ratios)) : 1;
  const [across, down] = ratios.map((ratio) => draft * (Math.floor(ratio / draft / REDUCING_GAP) || 1));
  const blocks = averageBlocks(picture, across, down);
  return shrinkAndFlip(shrinkAndFlip(blocks, width / across, size[0]), height / down, size[1]);
}

function roundToEven(value) {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 ? rounded - 1 : rounded;
}

function averageBlocks(picture, across, down) {
  const [width, height] = [Math.ceil(picture.width / across), Math.ceil(picture.height / down)];
  const data = new Uint8ClampedArray(4 * width * height);
  const stripRows = Math.min(picture.height, down * Math.ceil(STRIP_ROWS / down));
  const strip = canvasOf(picture.width, stripRows).getContext("2d", { willReadFrequently: true });
  strip.fillStyle = "white"; // behind what is transparent
  for (let top = 0; top < picture.height; top += stripRows) {
    const rows = Math.min(stripRows, picture.height - top);
    strip.fillRect(0, 0, picture.width, rows);
    strip.drawImage(picture, 0, -top);
    const target = data.subarray((4 * width * top) / down);
    averageStrip(strip.getImageData(0, 0, picture.width, rows), across, down, target);
  }
  return { width, height, data };
}

function averageStrip({ width, height, data }, across, down, target) {
  const pixels = new Int32Array(data.buffer);
  for (let top = 0, at = 0; top < height; top += down) {
    const bottom = Math.min(top + down, height);
    for (let left = 0; left < width; left += across, at += 4) {
      const columns = Math.min(across, width - left);
      let red = 0, green = 0, blue = 0;
      for (let y = top; y < bottom; y++) {
        for (let index = y * width + left, end = index + columns; index < end; index++) {
          const pixel = pixels[index];
          red += pixel & 255;
          green += (pixel >> 8) & 255;
          blue += (pixel >> 16) & 255;
        }
      }
      const count = columns * (bottom - top);
      target[at] = red / count;
      target[at + 1] = green / count;
      target[at + 2] = blue / count;
    }
  }
}

function cubic(distance) {
  const x = Math.abs(distance);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

/** Shrinks the first `span` columns to `count`, and swaps the axes: twice does both sides. */
function shrinkAndFlip({ width, height, data }, span, count) {
  const result = new Uint8ClampedArray(4 * count * height);
  const step = span / count;
  const stretch = Math.max(1, step);
  for (let column = 0, at = 0; column < count; column++) {
    const centre = (column + 0.5) * step;
    const first = Math.max(0, Math.trunc(centre - 2 * stretch + 0.5));
    const length = Math.min(width, Math.trunc(centre + 2 * stretch + 0.5)) - first;
    const weights = Float64Array.from({ length }, (_, tap) => cubic((first + tap + 0.5 - centre) / stretch));
    const total = weights.reduce((sum, weight) => sum + weight);
    for (let row = 0; row < height; row++, at += 4) {
      let red = 0, green = 0, blue = 0;
      for (let tap = 0, from = 4 * (row * width + first); tap < length; tap++, from += 4) {
        red += weights[tap] * data[from];
        green += weights[tap] * data[from + 1];
        blue += weights[tap] * data[from + 2];
      }
      result[at] = red / total;
      result[at + 1] = green / total;
      result[at + 2] = blue / total;
    }
  }
  return { width: height, height: count, data: result };
}

export function cropped(photo, { left, top, width, height }) {
  const data = new Uint8ClampedArray(4 * width * height);
  for (let row = 0; row < height; row++) {
    const start = 4 * ((top + row) * photo.width + left);
    data.set(photo.data.subarray(start, start + 4 * width), 4 * width * row);
  }
  return { width, height, data };
}

export function needsTurn(photo, height, width) {
  return (photo.height - photo.width) * (height - width) < 0;
}

/** As to_network_input: RGB bytes (height, width, 3), sampled bilinearly without smoothing. */
export function toNetworkInput(photo, height, width) {
  const turned = needsTurn(photo, height, width);
  const [rows, columns] = turned ? [photo.width, photo.height] : [photo.height, photo.width];
  // A quarter turn anticlockwise is another way to walk through the same bytes.
  const [origin, rowStep, columnStep] = turned ? [4 * (photo.width - 1), -4, 4 * photo.width] : [0, 4 * photo.width, 4];
  const neighbours = (count, available, step) =>
    Array.from({ length: count }, (_, index) => {
      const place = (available / count) * (index + 0.5) - 0.5;
      const before = Math.floor(place);
      return [step * Math.max(before, 0), step * Math.min(before + 1, available - 1), place - before];
    });
  const mix = (one, other, share) => one + (other - one) * share;
  const across = neighbours(width, columns, columnStep);
  const input = new Uint8Array(3 * height * width);
  let at = 0;
  for (const [above, below, downward] of neighbours(height, rows, rowStep)) {
    for (const [left, right, rightward] of across) {
      for (let channel = origin; channel < origin + 3; channel++) {
        const upper = mix(photo.data[channel + above + left], photo.data[channel + above + right], rightward);
        const lower = mix(photo.data[channel + below + left], photo.data[channel + below + right], rightward);
        input[at++] = mix(upper, lower, downward);
      }
    }
  }
  return input;
}
