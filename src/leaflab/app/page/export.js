// The notebook as a zip of its photos and one table, which leaflab reads as labelled photos.

import { element } from "./elements.js";

const MOST_BYTES = 1e9; // a phone must hold the whole zip, and a plain zip ends at 4 GB
const MOST_PHOTOS = 10_000;
const SIGNATURES = [[/^\x89PNG/, "png"], [/^RIFF/, "webp"], [/^(II|MM)/, "tif"], [/^BM/, "bmp"], [/^.{4}ftypavi/s, "avif"], [/^.{4}ftyp/s, "heic"]];

/** A zip for each crop, so that one crop's diseases never become another's classes. */
export function batchesOf(notebook) {
  const byDataset = new Map();
  // Only a file that could be opened as a photo has a thumbnail.
  for (const entry of notebook.newestFirst().reverse().filter((entry) => entry.thumbnail)) {
    const { dataset } = notebook.models.get(entry.model);
    const batches = byDataset.get(dataset) ?? byDataset.set(dataset, []).get(dataset);
    const last = batches[batches.length - 1];
    if (!last || last.bytes + entry.bytes > MOST_BYTES || last.entries.length === MOST_PHOTOS) {
      batches.push({ dataset, entries: [], bytes: 0 });
    }
    batches[batches.length - 1].entries.push(entry);
    batches[batches.length - 1].bytes += entry.bytes;
  }
  const numbered = (batch, index, all) => ({ ...batch, part: all.length > 1 ? `${index + 1}/${all.length}` : "" });
  return [...byDataset.values()].flatMap((batches) => batches.map(numbered));
}

/** The clock on the wall where the photo was taken; `zone` is in minutes east. */
const localTime = ({ time, zone }) => new Date(time + 60_000 * zone).toISOString().slice(0, 19);
const offset = ({ zone }) => (zone < 0 ? "-" : "+") + new Date(60_000 * Math.abs(zone)).toISOString().slice(11, 16);
const stamp = (moment) => localTime(moment).replace(/[-:]/g, "").replace("T", "-");

/** Only what the scout gave stands under `disease` and `severity`: a guess is never a label. */
function rowOf(entry, file, model) {
  const { label, position } = entry;
  const answer = entry.answer?.leaves ? null : entry.answer;
  const rounded = (number, digits) => (number == null ? null : Number(number.toFixed(digits)));
  return {
    file,
    disease: label?.disease,
    // In a project that states shares of the leaf, a bare 2 would be read as 2 %.
    severity: label?.severity && (model.severity_unit === "grade" ? label.severity : `grade ${label.severity}`),
    site: entry.plot,
    date: localTime(entry) + offset(entry),
    latitude: rounded(position?.[0], 6),
    longitude: rounded(position?.[1], 6),
    guess: answer?.disease,
    guess_status: answer?.status,
    guess_confidence: rounded(answer?.confidence, 4),
    guess_severity: answer?.severity,
    guess_lesion_share: rounded(answer?.lesion_share, 4),
    model: answer && `${model.model} ${model.id}`,
  };
}

/** With the apostrophe of core/tables.py before text that a spreadsheet would run as a formula. */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?=[=+\-@\t\r\n'])/, "'").replace(/"/g, '""')}"`;
}

function tableOf(rows) {
  const lines = [Object.keys(rows[0]), ...rows.map((row) => Object.values(row).map(cell))];
  // Without the mark at its start, Excel misreads Chinese.
  return new Blob(["\ufeff", ...lines.map((line) => `${line.join(",")}\r\n`)]);
}

export async function download({ dataset, entries, part }, notebook) {
  const [files, rows] = [[], []];
  for (const entry of entries) {
    const { file } = await notebook.photo(entry.id);
    const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 12).arrayBuffer()));
    const suffix = SIGNATURES.find(([pattern]) => pattern.test(start))?.[1] ?? "jpg";
    // It ends in a letter, since a number there would be read as a camera's frame count.
    const name = `photos/${stamp(entry)}-${entry.id.slice(-7)}n.${suffix}`;
    files.push([name, file]);
    rows.push(rowOf(entry, name, notebook.models.get(entry.model)));
  }
  const now = { time: Date.now(), zone: -new Date().getTimezoneOffset() };
  const href = URL.createObjectURL(await zip([["notebook.csv", tableOf(rows)], ...files]));
  const name = ["notebook", dataset, stamp(now), part.replace("/", "of")].filter(Boolean).join("-");
  element("a", { href, download: `${name}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 600_000);
}

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

function crc32(bytes) {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = CRC_TABLE[(crc ^ bytes[at]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

const two = (number) => Uint16Array.of(number);
const four = (number) => Uint32Array.of(number);

/** Uncompressed, as photos are compressed already. One photo at a time is in memory. */
async function zip(files) {
  const now = new Date();
  const time = (now.getHours() << 11) | (now.getMinutes() << 5);
  const day = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  const [body, directory] = [[], []];
  let place = 0;
  for (const [name, content] of files) {
    const crc = crc32(new Uint8Array(await content.arrayBuffer()));
    // Version needed, flags, method, time, day, checksum, both sizes, and lengths of name and extras.
    const header = [...[20, 0, 0, time, day].map(two), ...[crc, content.size, content.size].map(four), two(name.length), two(0)];
    const local = new Blob([four(0x04034b50), ...header, name]);
    directory.push(four(0x02014b50), two(20), ...header, new Uint8Array(10), four(place), name);
    body.push(local, content);
    place += local.size + content.size;
  }
  const listing = new Blob(directory);
  const end = [four(0x06054b50), four(0), two(files.length), two(files.length), four(listing.size), four(place), two(0)];
  return new Blob([...body, listing, ...end], { type: "application/zip" });
}
