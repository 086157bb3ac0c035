// Asks the questions that study.js describes, in the words of index.html.
"use strict";

const SHARED_EVERY = 5;
const SCALE = 7;
const CHOSEN_MS = 500; // an answer stays marked for this long, which also absorbs a double tap
const LAST_CHANCE_MS = 3000; // to take back the final answer, before the answers are handed in
const RETRY_MS = 2000;
const PATIENCE_MS = 20000;
const LOADING_MS = 120000; // for one picture or sound
const PRELOAD_BYTES = 50e6; // beyond this, only the next question's files are fetched ahead
const CODE_PARAMETERS = ["PROLIFIC_PID", "participant", "code"];
const ANCHORS = STUDY.kind === "choice" ? 1 : 0;
const TOTAL = STUDY.questions + STUDY.catch;
const ITEMS = new Map(STUDY.items.map((item) => [item.id, item]));

// ---- The questions

/** A generator of numbers in [0, 1) that depends only on the text: a counter, well scrambled. */
function seeded(text) {
  const scramble = (n) => {
    for (const factor of [0x85ebca6b, 0xc2b2ae35]) n = Math.imul(n ^ (n >>> 15), factor);
    return (n ^ (n >>> 16)) >>> 0;
  };
  const seed = [...text].reduce((hash, letter) => scramble(hash + letter.codePointAt(0)), 1);
  let count = 0;
  return () => scramble(seed ^ scramble(++count)) / 2 ** 32;
}

/** `count` different members of the list, in random order. */
function sample(list, count, random) {
  const places = new Set();
  while (places.size < count) places.add(Math.floor(random() * list.length));
  return [...places].map((place) => list[place]);
}

/** The ids in each of a participant's questions. A reload draws the same ones from the code. */
function plan(code) {
  const [ids, asked] = [[...ITEMS.keys()], new Set()];
  const draw = (count, random) => {
    const questions = [];
    while (questions.length < count) {
      const shown = sample(ids, ANCHORS + STUDY.options, random);
      const key = JSON.stringify([shown.slice(0, ANCHORS), shown.slice(ANCHORS).sort()]);
      if (!asked.has(key)) questions.push(shown);
      asked.add(key);
    }
    return questions;
  };
  const shared = draw(Math.floor(STUDY.questions / SHARED_EVERY), seeded(`shared ${STUDY.seed}`));
  const random = seeded(`own ${STUDY.seed} ${code.toLowerCase()}`);
  const questions = draw(STUDY.questions - shared.length, random);
  shared.forEach((question, k) => questions.splice(SHARED_EVERY * (k + 1) - 1, 0, question));
  for (let k = STUDY.catch - 1; k >= 0; k--) {
    const shown = sample(ids, ANCHORS + STUDY.options - 1, random); // a catch trial shows one twice
    questions.splice(Math.round(((k + random()) * STUDY.questions) / STUDY.catch), 0, [shown[0], ...shown]);
  }
  return questions.map((shown) => [...shown.slice(0, ANCHORS), ...sample(shown.slice(ANCHORS), STUDY.options, random)]);
}

/** The cell of the column `catch`. */
function verdict(shown, [first]) {
  const twin = shown.find((id, place) => shown.indexOf(id) < place);
  if (twin === undefined) return "";
  const passed = { odd: first !== twin, choice: first === twin, rating: first >= SCALE - 1 };
  return passed[STUDY.kind] ? "passed" : "failed";
}

// ---- The answers

const PREFIX = `simadapt answers ${STUDY.key} `;
const records = new Map(); // by token

/** A browser may refuse to store. The survey then runs, but cannot carry on after a reload. */
function ifAllowed(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

/** Letters only, so that no spreadsheet takes the token for a number. */
function newToken() {
  return String.fromCharCode(...crypto.getRandomValues(new Uint8Array(12)).map((n) => 97 + (n % 26)));
}

/** What one participant has answered in this browser, which keeps it after every change. */
class Answers {
  token = newToken(); // names the file, and is the right to change it
  session = newToken(); // names the person, on any device
  done = 0; // the number of the last question answered
  rows = [];
  final = 0; // answers up to this one can no longer be taken back
  revision = 0; // counts the changes
  sent = 0; // the last revision that is known to have arrived
  saved = 0; // the last that was downloaded

  constructor(fields) {
    records.set(Object.assign(this, fields).token, this);
  }

  /** All that this browser holds for the study, with what other tabs have added. */
  static all() {
    for (const key of ifAllowed(() => Object.keys(localStorage)) ?? []) {
      const stored = key.startsWith(PREFIX) && ifAllowed(() => JSON.parse(localStorage[key]));
      const known = stored && (records.get(stored.token) ?? new Answers(stored));
      if (known && stored.revision > known.revision) Object.assign(known, stored);
    }
    return [...records.values()];
  }

  update(change) {
    Answers.all();
    change();
    ifAllowed(() => localStorage.setItem(PREFIX + this.token, JSON.stringify(this)));
  }

  add(row) {
    this.update(() => {
      if (row.trial !== this.done + 1) return; // it was answered in another tab
      this.rows.push(row);
      this.done++;
      this.revision++;
    });
  }

  takeBack() {
    const row = this.rows.at(-1);
    this.update(() => {
      if (this.rows.at(-1) !== row) return;
      this.rows.pop();
      this.final = --this.done;
      this.revision++;
    });
    return row;
  }

  get behind() {
    return this.sent < this.revision;
  }

  get stem() {
    return `${this.code.replace(/[^\p{L}\p{N}]+/gu, "_").slice(0, 40)}-${this.token}`;
  }

  /** The file. Its answers are final, so that a later file can only add to it. */
  csv(more = {}) {
    this.update(() => (this.final = this.done));
    const cell = (value) => {
      const text = String(value).replace(/^(?=\s*[=+\-@])/, "'"); // else a spreadsheet's formula
      return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    };
    const rows = this.rows.map((row) => [
      ...row.shown, ...row.answer, this.code, row.trial, row.seconds.toFixed(3), row.catch, this.session,
      ...Object.values(more),
    ]);
    return [[...STUDY.columns, ...Object.keys(more)], ...rows].map((row) => row.map(cell).join(",") + "\n").join("");
  }

  download() {
    // The byte order mark tells Excel that this is UTF-8.
    const href = URL.createObjectURL(new Blob(["\ufeff", this.csv()], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: `${this.stem}.csv` }).click();
    this.update(() => (this.saved = this.revision));
  }

  /** Sets `trouble` unless the receiver says that the answers arrived. */
  async send() {
    const { revision } = this;
    const deliver = STUDY.served ? toServer : STUDY.datapipe ? toDataPipe : toReceiver;
    trouble = await deliver(this).catch(() => "failed");
    if (!trouble) this.update(() => (this.sent = Math.max(this.sent, revision)));
  }
}

// ---- Sending. Each of the three ways resolves with the trouble that it met, or with "".

let trouble = "";

/** A redirect is an error: the browser would drop the body, and report on some other page. */
function post(address, body) {
  const json = typeof body !== "string"; // plain text needs no CORS preflight request
  return fetch(address, {
    method: "POST",
    body: json ? JSON.stringify(body) : body,
    headers: json ? { "Content-Type": "application/json" } : {},
    redirect: "error",
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
}

/** All the rows go every time, so the server needs nothing from an earlier request. */
async function toServer(record) {
  const { token, session, code, done, revision } = record;
  const rows = record.rows.filter((row) => row.trial <= TOTAL && row.shown.every((id) => ITEMS.has(id)));
  const reply = await post("answers", { key: STUDY.key, token, session, code, done, revision, rows });
  if (!reply.ok) return reply.status === 400 ? "refused" : "failed";
  const receipt = await reply.json();
  if (receipt.revision !== revision) return "failed";
  record.update(() => (record.session = receipt.session));
  return "";
}

/** A name stands for one content, so a name that DataPipe has already is a success. */
async function toDataPipe(record) {
  const reply = await post(STUDY.post, {
    experimentID: STUDY.datapipe,
    filename: `${record.stem}-${record.done}.csv`,
    data: record.csv({ trial_type: "simadapt" }), // DataPipe wants this column
  });
  const { error } = await reply.json();
  return [201, 202].includes(reply.status) || /FILE_EXISTS$/.test(error) ? "" : "failed";
}

/** A login page, or a host's page for every unknown address, may come with the status 200. */
async function toReceiver(record) {
  const reply = await post(STUDY.post, record.csv());
  return reply.ok && !/<(!doctype html|html|head|body|form|meta|script)\b/i.test(await reply.text()) ? "" : "failed";
}

let catchingUp = false;

/** Sends what the server lacks, an earlier participant's answers included. */
async function catchUp() {
  if (catchingUp || !STUDY.served) return;
  catchingUp = true;
  for (const one of Answers.all().sort((a, b) => (a === record) - (b === record))) {
    while (one.behind) {
      const before = trouble;
      await one.send();
      if (one === record && (!trouble || trouble !== before)) redraw();
      if (trouble) break;
    }
  }
  catchingUp = false;
}

// ---- Pictures and sounds

const loads = new Map(); // by file: the promise of an address in memory
let loadedBytes = 0;

function load(file) {
  const fetchFile = async () => {
    if (location.protocol === "file:") return file; // which a page may show, but not fetch
    const reply = await fetch(file, { signal: AbortSignal.timeout(LOADING_MS) });
    const data = await reply.blob();
    if (!reply.ok || data.type.startsWith("text/html")) throw new Error(`${file} did not load`);
    loadedBytes += data.size;
    return URL.createObjectURL(data);
  };
  if (!loads.has(file)) {
    loads.set(file, fetchFile());
    loads.get(file).catch(() => loads.delete(file));
  }
  return loads.get(file);
}

/** A question's items, with the addresses of their files in memory. */
function loadItems(shown) {
  const withFiles = async ({ picture, sound, ...words }) => ({
    ...words,
    picture: picture && (await load(picture)),
    sound: sound && (await load(sound)),
  });
  return Promise.all(shown.map((id) => withFiles(ITEMS.get(id))));
}

/** Fetches ahead while this screen is up, so that the questions go on if the connection drops. */
async function preload(isCurrent) {
  for (const [ahead, shown] of questions.slice(record.done + 1).entries()) {
    if (!isCurrent() || (ahead && loadedBytes > PRELOAD_BYTES)) return;
    await loadItems(shown);
  }
}

// ---- The screens

const [header, main] = ["header", "main"].map((name) => document.querySelector(name));
const player = new Audio(); // just one, so that no two sounds play at once
const tidy = (code) => code.normalize("NFC").replace(/[\s\p{C}]+/gu, " ").trim();
const givenCode = CODE_PARAMETERS.map((name) => tidy(new URLSearchParams(location.search).get(name) ?? "")).find(
  (code) => code && !code.startsWith("{{"), // a placeholder that the recruiting site left unfilled
)?.match(/.{1,100}/u)[0].trim();
let record, questions; // the present participant's
let redraw = () => {}; // brings the screen up to date with what has been sent
let screens = 0;

/** A copy of a template of index.html. Values go in as text, never as HTML. */
function fill(id, values = {}, actions = {}) {
  const facts = {
    [STUDY.kind]: true,
    one: ANCHORS && STUDY.choices === 1,
    several: STUDY.choices > 1,
    choices: STUDY.choices,
    sounds: STUDY.items.some((item) => item.sound),
    served: STUDY.served,
    hosted: !STUDY.served,
    total: TOTAL,
    ...values,
  };
  const copy = document.getElementById(id).content.cloneNode(true);
  for (const part of copy.querySelectorAll("[data-if]")) if (!facts[part.dataset.if]) part.remove();
  for (const part of copy.querySelectorAll("[data-value]")) part.textContent = facts[part.dataset.value];
  for (const button of copy.querySelectorAll("[data-do]")) {
    button.disabled = !actions[button.dataset.do];
    button.onclick = () => actions[button.dataset.do]();
  }
  return copy;
}

/** Puts up a screen, and returns a function that says whether it is still up. */
function show(content, className = "") {
  const screen = ++screens;
  player.pause();
  document.onkeydown = window.onresize = null;
  main.replaceChildren(content);
  main.className = className;
  main.scrollTo(0, 0);
  return () => screen === screens;
}

let headerState;

function drawHeader(canStop) {
  const { code, done } = record;
  const [behind, canUndo] = [STUDY.served && record.behind && Boolean(trouble), done > record.final];
  const state = JSON.stringify([code, done, behind, canUndo, canStop]);
  if (state === headerState) return; // a button must not be replaced under a finger
  headerState = state;
  const undo = () => {
    const row = record.takeBack();
    catchUp();
    carryOn(row);
  };
  header.replaceChildren(fill("header", { code, done, behind }, { undo: canUndo && undo, stop: canStop && end }));
  Object.assign(header.querySelector("progress"), { max: TOTAL, value: done });
}

function welcome() {
  [record, headerState] = [];
  header.replaceChildren();
  ifAllowed(() => sessionStorage.removeItem(PREFIX));
  show(fill("welcome", { typed: !givenCode, given: givenCode }));
  const [form, instructions] = ["form", ".instructions"].map((part) => main.querySelector(part));
  if (STUDY.instructions) {
    instructions.replaceChildren();
    instructions.classList.add("given");
    for (const text of STUDY.instructions.trim().split(/\n\s*\n/))
      instructions.appendChild(document.createElement("p")).textContent = text;
  }
  form.elements[0].focus({ preventScroll: true });
  form.onsubmit = (event) => {
    event.preventDefault();
    const code = givenCode ?? tidy(form.elements.code.value);
    if (!code) return;
    form.querySelector("button").disabled = true;
    identify(code);
  };
}

/** Asks "Is this you?" if this browser or the server has answers under the code. */
async function identify(code) {
  const here = Answers.all().filter((one) => one.done && one.code.toLowerCase() === code.toLowerCase());
  const ask = async () => [...(await (await post("sessions", { code })).json()).sessions];
  const elsewhere = STUDY.served ? await ask().catch(() => []) : [];
  const people = new Map(); // for each, whichever device has got furthest
  for (const one of [...here, ...elsewhere])
    if (one.done > (people.get(one.session)?.done ?? 0)) people.set(one.session, one);

  const fresh = () => begin(new Answers({ code }));
  if (!people.size) return fresh();
  show(fill("in-use", { code }, { fresh }));
  for (const one of people.values()) {
    const resume = () => begin(one.token ? one : new Answers({ ...one, final: one.done }));
    main.querySelector(".matches").append(fill("match", one, { resume }));
  }
}

function begin(participant) {
  record = participant;
  questions = plan(record.code);
  record.update(() => ifAllowed(() => sessionStorage.setItem(PREFIX, record.token)));
  carryOn();
}

/** The next question, once its files are there, or else the end. */
async function carryOn(takenBack) {
  if (record.done >= TOTAL) return end();
  const [trial, shown] = [record.done + 1, questions[record.done]];
  (redraw = () => record && drawHeader(true))();
  const again = () => {
    for (const id of shown) for (const kind of ["picture", "sound"]) loads.delete(ITEMS.get(id)[kind]);
    carryOn(takenBack);
  };
  const fail = () => show(fill("loading", { failed: true }, { again }));
  let isCurrent = show(fill("loading", { waiting: true }, { again }));
  try {
    const items = await loadItems(shown);
    await Promise.all(items.map(({ picture: src }) => src && Object.assign(new Image(), { src }).decode()));
    if (!isCurrent()) return;
    isCurrent = ask(items, takenBack?.answer ?? [], fail, (answer, seconds) => {
      seconds += takenBack?.seconds ?? 0;
      record.add({ trial, shown, answer, seconds: +seconds.toFixed(3), catch: verdict(shown, answer) });
      redraw();
      catchUp();
      setTimeout(() => isCurrent() && carryOn(), CHOSEN_MS);
    });
    preload(isCurrent).catch(() => {}); // the question that needs the file will say so
  } catch {
    if (!isCurrent()) return;
    isCurrent = fail();
    setTimeout(() => isCurrent() && again(), 2 * RETRY_MS);
  }
}

/** Draws a question's items, and returns the buttons that answer it. */
function drawQuestion(items, play) {
  const buttons = [];
  items.forEach((item, k) => {
    const card = fill("item", { ...item, unseen: item.sound && !item.picture });
    const [face, button] = [".face", ".play"].map((part) => card.querySelector(part));
    if (item.picture) card.querySelector("img").src = item.picture;
    if (button) button.onclick = () => play(item.sound, button);
    if (k >= ANCHORS && STUDY.kind !== "rating") {
      buttons.push(face);
      if (buttons.length <= 9) face.querySelector("kbd").append(buttons.length);
    } else if (item.sound && !item.picture) face.remove();
    else Object.assign(face, { disabled: true, className: "face fixed" });
    main.querySelector(k < ANCHORS ? ".reference" : ".options").append(card);
  });
  for (let point = 1; STUDY.kind === "rating" && point <= SCALE; point++) {
    buttons.push(main.querySelector(".points").appendChild(document.createElement("button")));
    buttons.at(-1).append(point);
  }
  main.style.setProperty("--upright", STUDY.options > 5 ? 2 : 1);
  main.style.setProperty("--sideways", Math.min(STUDY.options, 4));
  return buttons;
}

/** The largest items with which the whole question is on the screen. */
function fit() {
  for (let size = 1; size > 0.1; size -= 0.02) {
    main.style.setProperty("--size", size);
    if (main.scrollHeight <= main.clientHeight && main.scrollWidth <= main.clientWidth) return;
  }
}

/** Shows a question. `answered` gets the ids chosen, the best first, or the rating; and the time. */
function ask(items, takenBack, fail, answered) {
  const look = items.some((item) => item.picture) ? "pictures" : items[0].sound ? "sounds" : "texts";
  const isCurrent = show(fill("question"), `asking ${look}`);
  const buttons = drawQuestion(items, play);
  const values = buttons.map((_, k) => (STUDY.kind === "rating" ? k + 1 : items[ANCHORS + k].id));
  const [next, plays] = [main.querySelector(".next"), main.querySelectorAll(".play")];
  const [chosen, start] = [[], performance.now()];
  let [presses, finished] = [0, false];

  function play(sound, button) {
    const quiet = () => main.querySelector(".playing")?.classList.remove("playing");
    quiet();
    Object.assign(player, { src: sound, onended: quiet, onerror: () => isCurrent() && fail() });
    player.play().then(
      () => (button.classList.add("playing", "heard"), isCurrent() && refresh()),
      () => {}, // cut short by the next sound, or reported by onerror
    );
  }

  function refresh() {
    const unheard = Boolean(main.querySelector(".play:not(.heard)"));
    buttons.forEach((button, k) => {
      button.disabled = unheard;
      button.setAttribute("aria-pressed", chosen.includes(k));
      button.classList.toggle("taken-back", takenBack.includes(values[k]));
      if (next) button.querySelector(".rank").textContent = chosen.indexOf(k) + 1 || "";
    });
    if (next && !(next.disabled = chosen.length < STUDY.choices)) next.focus();
  }

  function finish() {
    if (finished) return;
    finished = true;
    answered(chosen.map((k) => values[k]), (performance.now() - start) / 1000);
  }

  buttons.forEach((button, k) => {
    button.onclick = () => {
      if (finished) return;
      if (chosen.includes(k)) chosen.splice(chosen.indexOf(k), 1);
      else if (chosen.length < STUDY.choices) chosen.push(k);
      refresh();
      if (!next) finish();
    };
  });
  if (next) next.onclick = finish;
  document.onkeydown = ({ key, repeat, ctrlKey, metaKey, altKey }) => {
    if (repeat || ctrlKey || metaKey || altKey) return;
    (key.toLowerCase() === "p" ? plays[presses++ % plays.length] : buttons[key - 1])?.click();
  };
  refresh();
  (window.onresize = fit)();
  return isCurrent;
}

/** The last screen, or the one for stopping early. Only complete answers are handed in unasked. */
function end() {
  const [own, complete, isCurrent] = [record, record.done >= TOTAL, show("")];
  let sending = !STUDY.served && complete && own.behind && (Boolean(STUDY.post) || own.saved < own.revision);
  if (!STUDY.served) trouble = "";

  async function handIn() {
    sending = true;
    const sent = STUDY.post && own.send();
    draw();
    await sent;
    if (own.behind && own.saved < own.revision) own.download();
    sending = false;
    draw();
  }

  function draw() {
    if (!isCurrent()) return;
    const { behind, done } = own;
    const [busy, saved] = [sending || (STUDY.served && behind && !trouble), own.saved === own.revision];
    const open = behind && !busy;
    const facts = {
      complete, early: !complete, done, sending: busy, sent: done && !behind, file: `${own.stem}.csv`,
      failed: open && trouble, refused: open && trouble === "refused", unsent: open && STUDY.post,
      saved: open && saved, unsaved: open && !saved, answers: own.rows.length,
      finish: complete && !busy && STUDY.finish,
    };
    const save = () => (own.download(), draw());
    main.replaceChildren(fill("end", facts, { save, send: handIn, resume: carryOn, another: !busy && welcome }));
    main.querySelector(".finish")?.setAttribute("href", STUDY.finish);
    drawHeader(false);
  }

  (redraw = draw)();
  if (sending) setTimeout(() => isCurrent() && handIn(), own.final < own.done ? LAST_CHANCE_MS : 0);
}

// Without its style sheet a question may not fit the screen, so the message about loading stays.
window.onload = () => {
  if (!window.styled) return;
  const token = ifAllowed(() => sessionStorage.getItem(PREFIX));
  const known = Answers.all().find((one) => one.token === token);
  known && (givenCode ?? known.code).toLowerCase() === known.code.toLowerCase() ? begin(known) : welcome();
  catchUp();
  setInterval(catchUp, RETRY_MS);
};
