// Read-outs: a chart's values at the pointer, or at the step that the arrow keys have reached.
// Names are only ever written with textContent, so they stay text.
(() => {
  const DAY = 86400;
  const NEAR = 7; // Pixels within which a dot is pointed at.
  const tip = document.getElementById("readout");
  const parsed = new WeakMap();
  let active = null;

  function dataOf(chart) {
    if (!parsed.has(chart)) parsed.set(chart, JSON.parse(chart.querySelector("template").content.textContent));
    return parsed.get(chart);
  }

  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  function written(data, value, unit = data.format[1]) {
    if (value === null) return "no data";
    const digits = { minimumFractionDigits: data.format[0], maximumFractionDigits: data.format[0] };
    return value.toLocaleString("en-GB", digits).replace("-", "−") + unit;
  }

  function stepName(time, step) {
    const date = new Date(time * 1000);
    const day = date.toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
    if (step < DAY) return `${day}, ${date.toISOString().slice(11, 16)} UTC`;
    return step === DAY ? day : `${step / DAY} days from ${day}`;
  }

  function show(x, y, ...content) {
    tip.replaceChildren(...content);
    tip.hidden = false;
    const { width, height } = tip.getBoundingClientRect();
    const left = x + 14 + width < document.documentElement.clientWidth ? x + 14 : x - 14 - width;
    tip.style.left = `${Math.max(4, left)}px`;
    tip.style.top = `${Math.max(4, Math.min(y + 10, innerHeight - height - 4))}px`;
  }

  function hide() {
    tip.hidden = true;
    active?.classList.remove("reading");
    active = null;
  }

  function showStep(chart, index, y) {
    const data = dataOf(chart);
    const [start, step, count] = data.grid;
    if (!count) return;
    data.index = index = Math.max(0, Math.min(count - 1, index));
    const known = data.lines.filter(([, values]) => values[index] !== null);
    const rows = known
      .sort((a, b) => b[1][index] - a[1][index])
      .map(([name, values, low, high]) => {
        const band = low?.[index] == null ? "" : `${written(data, low[index], "")} to ${written(data, high[index], "")}`;
        return element("p", element("bdi", name), element("small", band), element("b", written(data, values[index])));
      });
    const across = Math.min(1, (start + (index + 0.5) * step - data.x[0]) / (data.x[1] - data.x[0]));
    const cursor = chart.querySelector(".cursor");
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${100 * across}%`);
    (active = chart).classList.add("reading");
    const box = chart.querySelector(".plot").getBoundingClientRect();
    const heading = element("header", stepName(start + index * step, step));
    show(box.left + across * box.width, y ?? box.top, heading, ...(rows.length ? rows : ["No data"]));
  }

  function nearestDot(data, box, event) {
    const [low, high, height] = data.y;
    let best = null;
    let least = NEAR;
    for (const [name, xs, ys, notes] of data.dots) {
      xs.forEach((x, at) => {
        const distance = Math.hypot(
          box.left + (box.width * (x - data.x[0])) / (data.x[1] - data.x[0]) - event.clientX,
          box.top + (height * (high - ys[at])) / (high - low) - event.clientY,
        );
        if (distance < least) [least, best] = [distance, { name, value: ys[at], note: notes[at] }];
      });
    }
    return best;
  }

  function point(event) {
    hide();
    const { target, clientX: x, clientY: y } = event;
    const noted = target.closest(".pin, [data-note]");
    if (noted) return show(x, y, noted.dataset.note ?? noted.getAttribute("aria-label"));
    const chart = target.closest(".chart");
    if (!chart || target.closest(".names")) return;
    const data = dataOf(chart);
    const box = chart.querySelector(".plot").getBoundingClientRect();
    const dot = nearestDot(data, box, event);
    if (dot) {
      const row = element("p", element("bdi", dot.name), element("b", written(data, dot.value)));
      return show(x, y, element("header", dot.note), row);
    }
    const time = data.x[0] + ((x - box.left) / box.width) * (data.x[1] - data.x[0]);
    showStep(chart, Math.floor((time - data.grid[0]) / data.grid[1]), y);
  }

  function press(event) {
    if (event.key === "Escape") return hide();
    if (!event.target.matches(".chart") || event.altKey || event.metaKey) return;
    const data = dataOf(event.target);
    const last = data.grid[2] - 1;
    const from = data.index ?? last + 1;
    const stride = event.shiftKey ? 10 : 1;
    const to = { ArrowLeft: from - stride, ArrowRight: from + stride, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    showStep(event.target, to);
  }

  // Pointing at a name, or tabbing to it, picks that candidate's line and polls out of the rest.
  function emphasise({ target }) {
    const name = target.closest(".names [data-name], tr[data-name]")?.dataset.name;
    for (const chart of document.querySelectorAll(".chart")) {
      const parts = [...chart.querySelectorAll("[data-name]")];
      const shown = parts.some((part) => part.matches(".line") && part.dataset.name === name);
      for (const part of parts) part.classList.toggle("dimmed", shown && part.dataset.name !== name);
    }
  }

  document.addEventListener("pointermove", point);
  document.addEventListener("pointerdown", point);
  document.addEventListener("keydown", press);
  document.addEventListener("pointerover", emphasise);
  document.addEventListener("focusin", emphasise);
  for (const name of ["focusout", "scroll", "viewchange"]) document.addEventListener(name, hide);
})();
