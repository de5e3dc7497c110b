// The report holds every view and table gzipped, and shows the view named after "#".
(() => {
  const view = document.getElementById("view");
  // The overview is in place from the start, so that it shows without scripts too.
  const overview = { nodes: [...view.childNodes], title: document.title };
  const loaded = new Promise((done) => document.addEventListener("DOMContentLoaded", done));
  const address = () => location.hash.slice(1) || "/";

  async function find(key, value) {
    const look = () => [...document.scripts].find((part) => part.dataset[key] === value);
    // A part is whole once the parser has moved past it.
    if (!look()?.nextSibling) await loaded;
    return look();
  }

  function unpacked(part) {
    const letters = atob(part.textContent);
    const bytes = new Uint8Array(letters.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  }

  async function read(wanted) {
    if (wanted === "/") return overview;
    const part = await find("address", wanted);
    if (!part) return null;
    const holder = document.createElement("template");
    holder.innerHTML = await unpacked(part).text();
    return { nodes: [holder.content], title: part.dataset.title };
  }

  async function route(event) {
    const wanted = address();
    const found = await read(wanted);
    if (!found || wanted !== address()) return;
    view.replaceChildren(...found.nodes);
    document.title = found.title;
    document.dispatchEvent(new Event("viewchange"));
    if (!event) return;
    document.querySelector("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  async function download(event) {
    const link = event.target.closest("a[download][href^='#']");
    if (!link) return;
    event.preventDefault();
    const href = URL.createObjectURL(await unpacked(await find("file", link.download)).blob());
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
  }

  addEventListener("hashchange", route);
  document.addEventListener("click", download);
  if (location.hash) route();
})();

// A link to a part of the view must not replace the address of the view itself.
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  document.querySelector("main").focus();
});
