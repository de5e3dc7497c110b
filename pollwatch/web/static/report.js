// The report holds every view's HTML, and shows the one that the address names after "#".
(() => {
  const view = document.getElementById("view");
  const views = new Map([...document.querySelectorAll("[data-address]")].map((v) => [v.dataset.address, v]));
  // The overview is in place from the start, so that it shows without scripts too.
  views.set("/", { textContent: view.innerHTML, dataset: { title: document.title } });

  function route(event) {
    const wanted = views.get(location.hash.slice(1) || "/");
    if (!wanted) return;
    view.innerHTML = wanted.textContent;
    document.title = wanted.dataset.title;
    document.dispatchEvent(new Event("viewchange"));
    if (!event) return;
    document.querySelector("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  // Tables are kept gzipped, which makes the file several times smaller.
  async function download(event) {
    const link = event.target.closest("a[download][href^='#']");
    if (!link) return;
    event.preventDefault();
    const packed = document.querySelector(`script[data-file="${link.download}"]`).textContent;
    const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    const href = URL.createObjectURL(await new Response(stream).blob());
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
