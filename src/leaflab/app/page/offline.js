// The service worker. `leaflab app` writes VERSION, PAGE and LARGE above this line.
// The notebook lies in IndexedDB, which no update touches.

const PREFIX = `leaflab ${registration.scope} `; // one host may serve several apps
const CACHE = PREFIX + VERSION;

async function store() {
  const cache = await caches.open(CACHE);
  // A large file is named by its content, so a copy from the last version or the page will do.
  for (const [name, integrity] of Object.entries(LARGE)) {
    await cache.put(name, (await caches.match(name)) ?? (await fetch(name, { integrity })));
  }
  await cache.addAll(PAGE.map((name) => new Request(name, { cache: "reload" })));
  await skipWaiting();
}

async function dropOlder() {
  for (const name of await caches.keys()) {
    if (name.startsWith(PREFIX) && name !== CACHE) await caches.delete(name);
  }
  await clients.claim();
}

async function respond(request) {
  const address = request.url.replace(/\/index\.html(?=$|[?#])/, "/");
  return (await caches.match(address, { cacheName: CACHE, ignoreSearch: true })) ?? fetch(request);
}

addEventListener("install", (event) => event.waitUntil(store()));
addEventListener("activate", (event) => event.waitUntil(dropOlder()));
addEventListener("fetch", (event) => {
  if (event.request.method === "GET") event.respondWith(respond(event.request));
});
