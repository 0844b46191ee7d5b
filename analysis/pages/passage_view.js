"use strict";
const view = JSON.parse(document.getElementById("view").textContent);
const form = document.getElementById("pickers");
const picked = (name) => form.elements[name].selectedIndex;
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

function offer(name, labels, selected = 0) {
  const select = form.elements[name];
  select.replaceChildren(...labels.map((label) => new Option(label)));
  select.selectedIndex = selected;
}

function offerModel() {
  const { layers, heads, steps } = view.models[picked("model")];
  offer("layer", upTo(layers), layers - 1);
  offer("head", ["mean", ...upTo(heads)]);
  offer("step", steps, steps.length - 1);
}

// A passage may have been read under some conditions only.
function offerConditions(passage) {
  const select = form.elements.condition;
  const read = passage.human.map((gaze) => gaze.some((value) => value !== null));
  read.forEach((isRead, index) => (select.options[index].disabled = !isRead));
  if (!read[select.selectedIndex] && read.includes(true)) select.selectedIndex = read.indexOf(true);
}

// A passage's bytes are [steps, layers, 1 + heads, words]; one above the peak marks a word that was cut.
function attention(passage) {
  const { layers, heads } = view.models[picked("model")];
  const row = (picked("step") * layers + picked("layer")) * (1 + heads) + picked("head");
  const count = passage.words.length;
  const bytes = atob(passage.attention[picked("model")]).slice(row * count, (row + 1) * count);
  return Array.from(bytes, (byte) => (byte.charCodeAt(0) > view.peak ? null : byte.charCodeAt(0)));
}

function shade(side, passage, values, describe) {
  const peak = values.reduce((largest, value) => Math.max(largest, value), 0) || 1;
  const words = passage.words.flatMap((word, index) => {
    const span = document.createElement("span");
    const value = values[index];
    span.textContent = word;
    span.title = value === null ? "no value" : describe(value, peak);
    span.classList.toggle("relevant", passage.relevant[index]);
    span.classList.toggle("missing", value === null);
    span.style.backgroundColor = `rgb(var(--shade) / ${(0.85 * value) / peak})`;
    return [span, " "];
  });
  document.querySelector(`#${side} p`).replaceChildren(...words);
}

function show() {
  const passage = view.passages[picked("passage")];
  offerConditions(passage);
  const answer = passage.answer && `Answer: ${passage.answer}`;
  document.getElementById("question").textContent = `${passage.question} ${answer}`;
  shade("model", passage, attention(passage), (value, peak) => `${Math.round((100 * value) / peak)}% of the peak`);
  if (view.conditions.length) shade("human", passage, passage.human[picked("condition")], String);
}

offer("passage", view.passages.map(({ id, question }) => (question ? `${id}: ${question}` : id)));
offer("condition", view.conditions);
offer("model", view.models.map(({ name }) => name));
offerModel();
for (const name of ["condition", "model"]) {
  form.elements[name].parentElement.hidden = form.elements[name].length < 2;
}
document.getElementById("human").hidden = !view.conditions.length;
form.addEventListener("change", ({ target }) => {
  if (target.name === "model") offerModel();
  show();
});
show();
