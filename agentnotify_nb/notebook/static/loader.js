// Unpacks what bundle.py packed. Each module gets a URL of its own, so the browser links them just
// as it would files.

/**
 * @param {Record<string, string[]>} modules Each one's text, in parts, of which every second names
 *   an earlier module. The last module is the entry.
 * @returns {Promise<unknown>} The entry's default export.
 */
export function load(modules) {
  // Every widget runs this text anew, but modules are slow to load and are never freed. So a page
  // loads them once. The key is their whole text, as another kernel may have another version.
  const page = /** @type {Record<symbol, Map<string, Promise<unknown>>>} */ (globalThis);
  const loaded = (page[Symbol.for("agentnotify.bundles.1")] ??= new Map());
  const key = JSON.stringify(modules);
  const loading = loaded.get(key) ?? link(modules);
  loaded.set(key, loading);
  loading.catch(() => loaded.delete(key)); // The next widget tries again.
  return loading;
}

/** @param {Record<string, string[]>} modules */
async function link(modules) {
  /** @type {Map<string, string>} */
  const urls = new Map();
  for (const [name, parts] of Object.entries(modules)) {
    urls.set(name, urlOf(parts.map((part, at) => (at % 2 ? urls.get(part) : part)).join("")));
  }
  // Naming them all has them fetched at once, not level by level, which is slow on a busy page.
  // The entry comes first, so its imports alone decide the order in which they run.
  const all = [...urls.values()];
  const root = urlOf(`export { default } from "${all.at(-1)}";${all.map((url) => `import "${url}";`).join("")}`);
  try {
    return (await import(root)).default;
  } finally {
    for (const url of [root, ...all]) URL.revokeObjectURL(url);
  }
}

/** @param {string} text */
function urlOf(text) {
  return URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
}
