// The report holds every view as a template, and shows the one that the address names after "#".
(() => {
  const views = new Map([...document.querySelectorAll("template")].map((t) => [t.dataset.address, t]));

  // The overview is not a template in the file, so that it shows without scripts too.
  const overview = document.createElement("template");
  overview.content.append(...document.getElementById("view").cloneNode(true).childNodes);
  overview.dataset.title = document.title;
  views.set("/", overview);

  function route(event) {
    const template = views.get(location.hash.slice(1) || "/");
    if (!template) return;
    document.getElementById("view").replaceChildren(template.content.cloneNode(true));
    document.title = template.dataset.title;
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
