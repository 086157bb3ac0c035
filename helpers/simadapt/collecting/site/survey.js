// Asks the questions that study.js describes, in the words of index.html.
"use strict";

const SHARED_EVERY = 5;
const SCALE = 7;
const GAP_MS = 350; // a blank between questions, on which a double tap's second half falls
const PATIENCE_MS = 20000;
const CODE_PARAMETERS = ["PROLIFIC_PID", "participant", "code"];
const ANCHORS = STUDY.kind === "choice" ? 1 : 0;

const jsPsych = initJsPsych({
  show_progress_bar: true,
  auto_update_progress_bar: false,
  message_progress_bar: wording("progress"),
  use_webaudio: false,
});
const { setSeed, shuffle, sampleWithoutReplacement } = jsPsych.randomization;

// ---- The questions

/** A participant's questions. They depend on the code alone, so a reload draws them again. */
function plan(code) {
  const asked = new Set();
  const draw = (count) => {
    const questions = [];
    while (questions.length < count) {
      const items = sampleWithoutReplacement(STUDY.items, ANCHORS + STUDY.options);
      const ids = items.map((item) => item.id);
      const key = JSON.stringify([ids.slice(0, ANCHORS), ids.slice(ANCHORS).sort()]);
      if (!asked.has(key)) questions.push({ items });
      asked.add(key);
    }
    return questions;
  };
  setSeed(`shared ${STUDY.seed}`);
  const shared = draw(Math.floor(STUDY.questions / SHARED_EVERY));
  setSeed(`own ${STUDY.seed} ${code.toLowerCase()}`);
  const questions = draw(STUDY.questions - shared.length);
  shared.forEach((question, k) => questions.splice(SHARED_EVERY * (k + 1) - 1, 0, question));
  for (let k = STUDY.catch - 1; k >= 0; k--) {
    const place = Math.round(((k + Math.random()) * STUDY.questions) / STUDY.catch);
    questions.splice(place, 0, catchTrial());
  }
  return questions.map(({ items, twin }) => ({
    items: [...items.slice(0, ANCHORS), ...shuffle(items.slice(ANCHORS))],
    twin,
  }));
}

/** A question in which one item, the twin, appears twice. */
function catchTrial() {
  const items = sampleWithoutReplacement(STUDY.items, ANCHORS + STUDY.options - 1);
  return { items: [items[0], ...items], twin: items[0].id };
}

function verdict(twin, [first]) {
  if (twin === undefined) return "";
  const passed = { odd: first !== twin, choice: first === twin, rating: first >= SCALE - 1 };
  return passed[STUDY.kind] ? "passed" : "failed";
}

// ---- The answers

/** A browser may refuse to store. The survey then runs, but cannot carry on after a reload. */
function stored(place, key, value) {
  try {
    const name = `simadapt ${STUDY.key} ${key}`;
    if (value !== undefined) window[place].setItem(name, JSON.stringify(value));
    return JSON.parse(window[place].getItem(name));
  } catch {
    return null;
  }
}

/** One participant's rows, kept in the browser after every answer. */
class Record {
  constructor(code) {
    const tag = crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
    const file = `${code.replace(/[^\p{L}\p{N}]+/gu, "_").slice(0, 40)}-${tag}.csv`;
    Object.assign(this, { code, file, rows: [] }, stored("localStorage", code.toLowerCase()));
  }

  /** Apply a change to what is stored now, which another tab may have added to. */
  update(change) {
    const latest = stored("localStorage", this.code.toLowerCase());
    if (latest?.rows.length >= this.rows.length) Object.assign(this, latest);
    change(this);
    stored("localStorage", this.code.toLowerCase(), this);
  }

  csv() {
    const cell = (value) => {
      const text = String(value).replace(/^(?=\s*[=+\-@])/, "'"); // else a spreadsheet's formula
      return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    };
    const header = [...STUDY.columns, "subject", "trial", "seconds", "catch"];
    return [header, ...this.rows].map((row) => row.map(cell).join(",") + "\n").join("");
  }

  download() {
    // The byte order mark tells Excel that this is UTF-8.
    const href = URL.createObjectURL(new Blob(["\ufeff", this.csv()], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: this.file }).click();
  }

  /** A text body is sent as text/plain, which needs no CORS preflight request. */
  async send() {
    const request = { method: "POST", body: this.csv(), signal: AbortSignal.timeout(PATIENCE_MS) };
    const reply = await fetch(STUDY.post, request).catch(() => null);
    this.update((record) => (record.sent = Boolean(reply?.ok)));
  }
}

// ---- The pages

function wording(id) {
  return document.getElementById(id).innerHTML;
}

/** A copy of a template of index.html. Values go in as text, never as HTML. */
function fill(id, values = {}) {
  const facts = {
    [STUDY.kind]: true,
    one: ANCHORS && STUDY.choices === 1,
    several: STUDY.choices > 1,
    choices: STUDY.choices,
    sounds: STUDY.items.some((item) => item.sound),
    ...values,
  };
  const copy = document.getElementById(id).content.cloneNode(true);
  for (const part of copy.querySelectorAll("[data-if]")) if (!facts[part.dataset.if]) part.remove();
  for (const part of copy.querySelectorAll("[data-value]")) part.textContent = facts[part.dataset.value];
  return copy;
}

/** A jsPsych trial. `show(display)` draws it, and returns a promise that ends it. */
function screen(show, settings = {}) {
  const type = class {
    static info = { name: show.name, version: "1.0.0", parameters: {}, data: {} };
    trial = (display) => show(display);
  };
  return { type, ...settings };
}

function welcome(display, typed) {
  display.append(fill("welcome", { typed, total: STUDY.questions + STUDY.catch }));
  const [form, instructions] = ["form", ".instructions"].map((part) => display.querySelector(part));
  if (STUDY.instructions) {
    instructions.replaceChildren();
    instructions.classList.add("given");
    for (const text of STUDY.instructions.trim().split(/\n\s*\n/))
      instructions.appendChild(document.createElement("p")).textContent = text;
  }
  form.elements[0].focus({ preventScroll: true });
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(form.elements.code?.value.trim().replace(/\s+/g, " "));
    };
  });
}

const player = new Audio(); // just one, so that no two sounds play at once

function play(sound, button, display) {
  const quiet = () => display.querySelector(".playing")?.classList.remove("playing");
  quiet();
  player.src = jsPsych.pluginAPI.getVideoBuffer(sound) ?? sound;
  player.onended = quiet;
  player.onerror = () => (display.querySelector(".hint").innerHTML = wording("not-played"));
  return player.play().then(
    () => button.classList.add("playing", "heard"),
    () => {}, // cut short by the next sound, or reported by onerror
  );
}

/** Draw a question's items, and return the buttons that answer it. */
function drawQuestion(display, items, onPlayed) {
  display.append(fill("question"));
  display.classList.toggle("with-reference", ANCHORS > 0);
  display.classList.toggle("many", STUDY.options > 4);
  display.classList.toggle("texts", !items[0].picture && !items[0].sound);
  const buttons = [];
  items.forEach((item, k) => {
    const card = fill("item", { ...item, unseen: item.sound && !item.picture });
    const [face, button] = [".face", ".play"].map((part) => card.querySelector(part));
    if (item.picture) card.querySelector("img").src = item.picture;
    if (button) button.onclick = () => play(item.sound, button, display).then(onPlayed);
    if (k >= ANCHORS && STUDY.kind !== "rating") {
      buttons.push(face);
      if (buttons.length <= 9) face.querySelector("kbd").append(buttons.length);
    } else if (item.sound && !item.picture) face.remove();
    else Object.assign(face, { disabled: true, className: "face fixed" });
    display.querySelector(k < ANCHORS ? ".reference" : ".options").append(card);
  });
  for (let point = 1; STUDY.kind === "rating" && point <= SCALE; point++) {
    buttons.push(display.querySelector(".points").appendChild(document.createElement("button")));
    buttons.at(-1).append(point);
  }
  return buttons;
}

/** Resolves with the answer's cells: the ids chosen, the best first, or the rating. */
function ask(display, items) {
  const chosen = [];
  const buttons = drawQuestion(display, items, refresh);
  const [next, plays] = [display.querySelector(".next"), display.querySelectorAll(".play")];
  let presses = 0;

  function refresh() {
    const unheard = Boolean(display.querySelector(".play:not(.heard)"));
    buttons.forEach((button) => (button.disabled = unheard));
    if (!next) return;
    next.disabled = chosen.length < STUDY.choices;
    buttons.forEach((button, k) => {
      button.setAttribute("aria-pressed", chosen.includes(k));
      button.querySelector(".rank").textContent = chosen.indexOf(k) + 1 || "";
    });
    if (!next.disabled) next.focus();
  }

  refresh();
  document.body.scrollTo(0, 0);
  document.body.focus();
  document.onkeydown = ({ key, repeat, ctrlKey, metaKey, altKey }) => {
    if (repeat || ctrlKey || metaKey || altKey) return;
    (key.toLowerCase() === "p" ? plays[presses++ % plays.length] : buttons[key - 1])?.click();
  };
  return new Promise((resolve) => {
    const finish = () => {
      document.onkeydown = null;
      player.pause();
      resolve(chosen.map((k) => (STUDY.kind === "rating" ? k + 1 : items[ANCHORS + k].id)));
    };
    if (next) next.onclick = finish;
    buttons.forEach((button, k) => {
      button.onclick = () => {
        if (chosen.includes(k)) chosen.splice(chosen.indexOf(k), 1);
        else if (chosen.length < STUDY.choices) chosen.push(k);
        next ? refresh() : finish();
      };
    });
  });
}

async function handIn(display, record, typed) {
  if (STUDY.post && !record.sent) {
    display.replaceChildren(fill("sending"));
    await record.send();
  }
  const { sent, file } = record;
  if (!sent && !record.saved) {
    record.download();
    record.update(() => (record.saved = true));
  }
  const failed = STUDY.post && !sent;
  display.replaceChildren(fill("end", { sent, unsent: !sent, failed, file, typed, finish: STUDY.finish }));
  const on = (part, action) => display.querySelector(part)?.addEventListener("click", action);
  on(".save", () => record.download());
  on(".again", () => handIn(display, record, typed));
  on(".another", () => {
    stored("sessionStorage", "code", null);
    location.reload();
  });
  display.querySelector(".finish")?.setAttribute("href", STUDY.finish);
}

// ---- The timeline

/** What remains for this participant: loading, the unanswered questions, and the end. */
function remainingTrials(record, typed) {
  const questions = plan(record.code);
  const done = record.rows.length;
  const files = (kind) => questions.slice(done).flatMap(({ items }) => items.flatMap((item) => item[kind] ?? []));
  const showProgress = (count) => (jsPsych.progressBar.progress = Math.min(1, count / questions.length));
  const preload = {
    type: jsPsychPreload,
    images: files("picture"),
    // As videos, sounds are fetched whole but not decoded, which would fill a phone's memory.
    video: files("sound"),
    message: wording("loading"),
    error_message: wording("not-loaded"),
  };
  const trials = questions.map(({ items, twin }, k) => {
    async function question(display) {
      const start = performance.now();
      const answer = await ask(display, items);
      const seconds = ((performance.now() - start) / 1000).toFixed(3);
      const row = [...items.map((item) => item.id), ...answer, record.code, k + 1, seconds, verdict(twin, answer)];
      record.update(() => {
        if (record.rows[k]) return; // answered in another tab
        record.rows[k] = row;
        record.sent = record.saved = false;
      });
      showProgress(k + 1);
    }
    return screen(question, { post_trial_gap: GAP_MS });
  });
  showProgress(done);
  const end = (display) => handIn(display, record, typed).then(() => new Promise(() => {})); // it stays
  return [preload, ...trials.slice(done), screen(end)];
}

const address = new URLSearchParams(location.search);
const fromAddress = CODE_PARAMETERS.map((name) => address.get(name)?.trim()).find(
  (code) => code && !code.startsWith("{{"), // a placeholder that the recruiting site left unfilled
);
const timeline = [
  screen(async function begin(display) {
    const known = fromAddress ?? stored("sessionStorage", "code");
    const resumes = known && new Record(known).rows.length;
    const code = resumes ? known : ((await welcome(display, !fromAddress)) ?? fromAddress);
    if (!fromAddress) stored("sessionStorage", "code", code);
    timeline.push(...remainingTrials(new Record(code), !fromAddress));
  }),
];
document.getElementById("starting").remove();
jsPsych.run(timeline);
