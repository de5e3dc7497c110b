// The served page fetches itself again, and says so when the server has stopped answering.
(() => {
  const EVERY_MS = 30000;
  const FOCUSABLE = "#view :is(a, button, input, summary, [tabindex='0'])";
  const lost = document.getElementById("lost");
  const all = (selector) => [...document.querySelectorAll(selector)];
  let shown = document.getElementById("view").innerHTML;

  // Replacing the view would undo a reader's typing or selection.
  const busy = () => document.activeElement.matches("input") || !getSelection().isCollapsed;

  function replace(view) {
    const focused = all(FOCUSABLE).indexOf(document.activeElement);
    const open = new Set(all("#view details[open]").map((details) => details.id));
    const scrolled = all("#view .scroll").map((box) => box.scrollLeft);
    shown = view.innerHTML;
    document.getElementById("view").replaceWith(view);
    for (const details of all("#view details")) details.open = open.has(details.id);
    all("#view .scroll").forEach((box, at) => (box.scrollLeft = scrolled[at] ?? 0));
    all(FOCUSABLE)[focused]?.focus({ preventScroll: true });
    document.dispatchEvent(new Event("viewchange"));
  }

  async function refresh() {
    if (document.hidden) return;
    try {
      // The origin leaves out a password in the address, which fetch would refuse.
      const address = location.origin + location.pathname + location.search;
      const answer = await fetch(address, { signal: AbortSignal.timeout(EVERY_MS) });
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      const view = page.getElementById("view");
      if (view.innerHTML !== shown && !busy()) replace(view);
      lost.hidden = true;
    } catch {
      lost.hidden = false;
    }
  }

  setInterval(refresh, EVERY_MS);
  document.addEventListener("visibilitychange", refresh);
})();
