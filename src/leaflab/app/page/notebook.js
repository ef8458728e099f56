// The scout's notebook, in the browser's IndexedDB.
//
// entries: { id, time, zone, plot, position, bytes, thumbnail, aspect, model, answer, fault, label }
// photos:  { id, file, shown, layers }, apart, so that listing entries loads no photo
// models:  what each model that ever answered says of itself, so that old entries outlive it

const STORES = ["entries", "photos", "models"];

const done = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = () => reject(request.error);
  });

async function openDatabase() {
  const request = indexedDB.open("leaflab", 1);
  request.onupgradeneeded = () => STORES.forEach((name) => request.result.createObjectStore(name, { keyPath: "id" }));
  return done(request);
}

export class Notebook {
  constructor() {
    this.entries = new Map();
    this.models = new Map();
    this.unsavedPhotos = new Map();
    this.unsaved = new Set(); // ids that live only in memory: the storage is full or forbidden
  }

  /** `onNews` hears of changes from another tab, which this one must not write over. */
  async open(onNews) {
    this.database = await openDatabase().catch(() => null);
    if (!this.database) return;
    for (const name of ["models", "entries"]) {
      const rows = await done(this.database.transaction(name).objectStore(name).getAll());
      this[name] = new Map(rows.map((row) => [row.id, row]));
    }
    this.tabs = self.BroadcastChannel && new BroadcastChannel("leaflab");
    this.tabs?.addEventListener("message", ({ data: { entry, model, removed = [] } }) => {
      if (model) this.models.set(model.id, model);
      if (entry) this.entries.set(entry.id, entry);
      for (const id of removed) this.entries.delete(id);
      onNews();
    });
  }

  newestFirst() {
    return [...this.entries.values()].sort((one, other) => (one.id < other.id ? 1 : -1));
  }

  async photo(id) {
    return this.unsavedPhotos.get(id) ?? done(this.database.transaction("photos").objectStore("photos").get(id));
  }

  /** Writes the entry with `changes`. An entry that was deleted meanwhile stays deleted. */
  async change(id, changes, { photo, model } = {}) {
    if (this.entries.has(id)) await this.put({ ...this.entries.get(id), ...changes }, { photo, model });
  }

  async put(entry, { photo = this.unsavedPhotos.get(entry.id), model = this.models.get(entry.model) } = {}) {
    const rows = { entries: entry, photos: photo && { ...photo, id: entry.id }, models: model };
    this.entries.set(entry.id, entry);
    this.models.set(model.id, model);
    if (photo) this.unsavedPhotos.set(entry.id, rows.photos);
    try {
      await this.write((store, name) => rows[name] && store.put(rows[name]));
      if (photo) this.unsavedPhotos.delete(entry.id);
      this.unsaved.delete(entry.id);
      this.tabs?.postMessage({ entry, model });
    } catch {
      this.unsaved.add(entry.id);
    }
  }

  async remove(ids) {
    for (const id of ids) [this.entries, this.unsavedPhotos, this.unsaved].forEach((held) => held.delete(id));
    if (this.database) await this.write((store, name) => name !== "models" && ids.forEach((id) => store.delete(id)));
    this.tabs?.postMessage({ removed: ids });
  }

  /** All stores change together or not at all. */
  write(step) {
    const transaction = this.database.transaction(STORES, "readwrite", { durability: "strict" });
    for (const name of STORES) step(transaction.objectStore(name), name);
    return done(transaction);
  }

  get hasUnsaved() {
    return this.unsaved.size > 0;
  }
}

let added = 0;

/** Sorts in the order of adding, and is unlike any other phone's. */
export function newId() {
  const chance = crypto.getRandomValues(new Uint32Array(1))[0];
  return [Date.now(), added++, chance].map((part) => part.toString(36).padStart(9, "0")).join("-");
}
