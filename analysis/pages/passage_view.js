"use strict";
(() => {
  const view = JSON.parse(document.getElementById("view").textContent);
  const form = document.getElementById("pickers");
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const upTo = (count) => Array.from({ length: count }, (_, index) => String(index + 1));
  const written = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;

  // What was last chosen. A choice that one model lacks is kept, and holds again for the next that has it.
  const wishes = new URLSearchParams(location.search);

  // Fills a picker, and returns the place of its choice among `values`.
  function offer(name, values, { labels = values, otherwise = 0 } = {}) {
    const select = form.elements[name];
    const wished = values.indexOf(wishes.get(name));
    select.replaceChildren(...values.map((value, index) => new Option(labels[index], value)));
    select.selectedIndex = wished < 0 ? otherwise : wished;
    select.parentElement.hidden = values.length < 2;
    select.previousElementSibling.disabled = select.selectedIndex === 0;
    select.nextElementSibling.disabled = select.selectedIndex === values.length - 1;
    return select.selectedIndex;
  }

  function shade(side, passage, title, values, unit, ifEmpty) {
    const known = values.filter(Number.isFinite);
    const low = known.reduce((least, value) => Math.min(least, value), 0);
    const high = known.reduce((most, value) => Math.max(most, value), low);
    const words = passage.words.map((text, index) => {
      const isKnown = Number.isFinite(values[index]);
      const word = make("span", { className: "word" });
      const value = isKnown ? written(values[index]) : "–";
      word.append(make("span", { textContent: text }), make("small", { textContent: value }));
      word.title = isKnown ? `${value} ${unit}` : "no value";
      word.classList.toggle("relevant", passage.relevant[index]);
      word.classList.toggle("missing", !isKnown);
      word.style.setProperty("--share", isKnown ? (values[index] - low) / (high - low || 1) : 0);
      return word;
    });
    const scale = known.length ? [written(low), make("i"), `${written(high)} ${unit}`] : [ifEmpty];
    side.querySelector("h3").textContent = title;
    side.querySelector(".scale").replaceChildren(...scale);
    side.querySelector(".words").replaceChildren(...words);
  }

  function showHuman(side, passage) {
    const read = passage.human.map((gaze) => gaze.some((value) => value !== null));
    const labels = view.conditions.map((name, index) => (read[index] ? name : `${name} (no gaze here)`));
    const chosen = offer("condition", view.conditions, { labels, otherwise: Math.max(read.indexOf(true), 0) });
    side.hidden = !view.conditions.length;
    if (side.hidden) return;
    const under = view.conditions.length > 1 ? ` under ${view.conditions[chosen]}` : "";
    const why = `The corpus has no usable gaze for this passage${under}.`;
    shade(side, passage, `People: ${view.measure}${under}`, passage.human[chosen], view.unit, why);
  }

  // The mean over `heads` for each word. The values are half-precision, as [steps, layers, heads, words].
  function signalValues(passage, series, step, layer, heads) {
    const { scale, values } = passage.series[view.series.indexOf(series)];
    const numbers = new DataView(Uint8Array.from(atob(values), (byte) => byte.charCodeAt(0)).buffer);
    const first = (step * series.layers + layer) * series.heads;
    const at = (head, word) => numbers.getFloat16(2 * ((first + head) * passage.words.length + word), true);
    return passage.words.map((_, word) => (scale * heads.reduce((sum, head) => sum + at(head, word), 0)) / heads.length);
  }

  function showModel(side, passage) {
    const models = [...new Set(view.series.map(({ model }) => model))];
    const model = models[offer("model", models)];
    const own = view.series.filter((series) => series.model === model);
    const series = own[offer("signal", own.map(({ signal }) => signal))];
    const { steps, layers, heads } = series ?? { steps: [], layers: 0, heads: 0 };
    const step = offer("step", steps.map(String), { otherwise: steps.length - 1 });
    const layer = offer("layer", upTo(layers), { otherwise: layers - 1 });
    const head = offer("head", heads > 1 ? ["mean", ...upTo(heads)] : ["mean"]);
    side.hidden = !series;
    if (side.hidden) return;

    const title = [`${model}: ${series.signal}`];
    if (steps.length > 1) title.push(`step ${steps[step]}`);
    if (layers > 1) title.push(`layer ${layer + 1}`);
    if (heads > 1) title.push(head ? `head ${head}` : "mean of its heads");
    const values = signalValues(passage, series, step, layer, head ? [head - 1] : [...Array(heads).keys()]);
    shade(side, passage, title.join(", "), values, series.unit, "There are no values for this passage.");
  }

  function show() {
    const labels = view.passages.map(({ name, question }) => (question ? `${name}: ${question}` : name));
    const passage = view.passages[offer("passage", view.passages.map(({ id }) => id), { labels })];
    const about = [`Passage ${passage.name}.`, passage.question, passage.answer && `Answer: ${passage.answer}`];
    document.getElementById("question").textContent = about.filter(Boolean).join(" ");
    showHuman(document.getElementById("human"), passage);
    showModel(document.getElementById("model"), passage);
    form.elements.values.checked = wishes.get("values") !== "false";
    document.getElementById("sides").classList.toggle("plain", !form.elements.values.checked);
  }

  function choose(field) {
    wishes.set(field.name, field.type === "checkbox" ? field.checked : field.value);
    show();
    history.replaceState(null, "", `?${wishes}#passages`);
  }

  form.addEventListener("change", ({ target }) => choose(target));
  for (const button of form.querySelectorAll("button")) {
    button.onclick = () => {
      const select = button.parentElement.querySelector("select");
      select.selectedIndex += Number(button.dataset.move);
      choose(select);
    };
  }
  show();
})();
