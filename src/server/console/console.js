// The web console. Text reaches the page only as text nodes, so a document's markup is never parsed.

import { t } from "./strings.js";

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, any>} Json A body of the API, as /openapi.json describes it. */
/** @typedef {{mode: string, response?: Json, error?: Failure}} Outcome */

const HITS = 10;
const ANSWER_SCORE = 0.5;
const LARGEST_FILE = 64 << 20;
const DAY = 86_400_000;
const KEY_ITEM = "laozhen-key";

/** @type {(id: string) => any} */
const $ = (id) => document.getElementById(id);
/** @type {(...parts: unknown[]) => string} */
const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** Makes an element from `tag.class.class`. @param {string} kind @param {...Child} children @returns {any} */
function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

// The server

class Failure extends Error {
  /** @param {string} message @param {number} status 0 if there was no answer. */
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** Aborted when the key or the index changes, which drops every answer that was meant for the old one. */
let context = new AbortController();
let index = "";
let canWrite = false;

/** @param {string} rest */
const route = (rest) => `/v1/indexes/${encodeURIComponent(index)}/${rest}`;

/**
 * Calls the API, through XMLHttpRequest since `fetch` reports no upload progress. An aborted call never settles.
 * @param {string} method
 * @param {string} path
 * @param {{body?: Json | Blob, signal?: AbortSignal, onProgress?: (share: number) => void}} options
 * @returns {Promise<Json>}
 */
function call(method, path, { body, signal = context.signal, onProgress } = {}) {
  return new Promise((resolve, reject) => {
    if (signal.aborted) return;
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    const key = sessionStorage.getItem(KEY_ITEM);
    const isFile = body instanceof Blob;
    request.open(method, path);
    request.responseType = "json";
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (body) request.setRequestHeader("Content-Type", isFile ? "application/octet-stream" : "application/json");
    if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
    signal.addEventListener("abort", abort);
    request.onloadend = () => signal.removeEventListener("abort", abort);
    request.onerror = () => reject(new Failure(t("offline")));
    request.onload = () => {
      const { status, response } = request;
      if (status === 200 && response) return resolve(response);
      if (status === 401) askForKey(key ? t("keyRefused") : "");
      const message = status === 401 ? t("keyNeeded") : response?.error?.message;
      reject(new Failure(message ?? t("httpError", status), status));
    };
    request.send(isFile ? body : JSON.stringify(body));
  });
}

/** Makes a source of signals, each of which aborts the one before, so that only the newest call is answered. */
function newestOnly() {
  let latest = new AbortController();
  return () => {
    latest.abort();
    latest = new AbortController();
    return AbortSignal.any([latest.signal, context.signal]);
  };
}

// Keys, indexes and views

/** @param {string} problem */
function askForKey(problem) {
  $("change-key").hidden = false;
  $("key-problem").textContent = problem;
  if (!$("key-dialog").open) $("key-dialog").showModal();
}

/** Clears all that the last key or index showed. */
function reset() {
  context.abort();
  context = new AbortController();
  uploads = Promise.resolve();
  savedSynonyms = null;
  $("synonyms").value = "";
  $("results").ariaBusy = "false";
  for (const id of ["problem", "chips", "results", "announcement", "uploads", "stats"]) $(id).replaceChildren();
  show("search");
}

async function connect() {
  reset();
  index = "";
  canWrite = false;
  for (const id of ["index", "tab-upload", "tab-synonyms", "viewer"]) $(id).hidden = true;
  $("change-key").hidden = !sessionStorage.getItem(KEY_ITEM);
  try {
    const { indexes = [], can_write, is_bound } = await call("GET", "/v1/indexes");
    if (!indexes.length) throw new Failure(t("noIndex"));
    const chosen = indexes.includes($("index").value) ? $("index").value : indexes[0];
    $("index").replaceChildren(...indexes.map((name) => new Option(name, name, false, name === chosen)));
    $("index").hidden = false;
    canWrite = can_write;
    $("tab-upload").hidden = $("save").hidden = !canWrite;
    $("tab-synonyms").hidden = $("viewer").hidden = is_bound;
    openIndex();
  } catch (error) {
    $("problem").textContent = error.message;
  }
}

function openIndex() {
  reset();
  index = $("index").value;
  showStats();
  search();
}

const statsSignal = newestOnly();

async function showStats() {
  const stats = await call("GET", route("stats"), { signal: statsSignal() }).catch(() => null);
  if (!stats) return;
  const model = stats.model === "none" ? t("noModel") : t("model", stats.model);
  const figures = dotted(t("documents", stats.documents), t("passages", stats.passages), model);
  $("stats").replaceChildren(stats.notice ? el("details", el("summary", figures), el("p", stats.notice)) : figures);
}

/** @param {string} view */
function show(view) {
  for (const tab of document.querySelectorAll("nav button")) {
    tab.ariaCurrent = String(tab.value === view);
    $(`view-${tab.value}`).hidden = tab.value !== view;
  }
  if (view === "synonyms" && !hasUnsavedSynonyms()) loadSynonyms();
}

// Search

const searchSignal = newestOnly();

async function search() {
  if (!index) return;
  const signal = searchSignal();
  const body = { query: $("query").value.trim(), k: HITS, explain: true };
  if (!$("viewer").hidden) {
    body.scope = $("scope").value.trim() || undefined;
    body.groups = $("groups").value.split(/[,，、]/).map((group) => group.trim()).filter(Boolean);
  }
  const ask = (mode) =>
    call("POST", route("search"), { body: { ...body, mode }, signal }).then(
      (response) => ({ mode, response }),
      (error) => ({ mode, error }),
    );
  const modes = $("compare").checked ? ["lexical", "semantic", "hybrid"] : ["hybrid"];
  $("results").ariaBusy = "true";
  const outcomes = body.query ? await Promise.all(modes.map(ask)) : [];
  const { response, error } = outcomes.at(-1) ?? {};
  $("results").ariaBusy = "false";
  $("results").classList.toggle("compared", outcomes.length > 1);
  $("results").replaceChildren(...outcomes.map((outcome) => column(outcome, outcomes.length > 1)));
  $("chips").replaceChildren(...(response ? chips(response, body.query) : []));
  $("announcement").textContent = response ? tally(response) : (error?.message ?? "");
}

/** @param {Json} response */
const tally = ({ hits = [], took_ms }) => t("count", hits.length, took_ms.toFixed(1));

/** What the engine made of the query. @param {Json} response @param {string} query */
function chips({ names = [], time = [], corrected = [], nothing_in_range, reranked, explain = {} }, query) {
  const chip = (kind, label, value, ...rest) => el(`li.${kind}`, el("small", t(label)), el("b", value), ...rest);
  const suggestion = (name, other) => {
    const button = el("button", other);
    button.onclick = () => {
      $("query").value = query.includes(name) ? query.replace(name, () => other) : other;
      $("query").focus();
      search();
    };
    return button;
  };
  const nameChip = ({ name, found, nearest = [] }) => {
    if (found) return chip("name", "name", name);
    const lead = nearest.length > 0 && el("span", t("nearest"));
    return chip("unknown", "unknownName", name, lead, ...nearest.map((other) => suggestion(name, other)));
  };
  const { synonyms = [], excluded = [], phrase, prefers_newest } = explain;
  return [
    ...corrected.map(({ typed, read_as }) => chip("synonym", "corrected", typed, el("span", `→ ${read_as}`))),
    ...names.map(nameChip),
    ...time.map(({ text, start, end }) => chip("time", "time", text, el("span", range(start, end)))),
    nothing_in_range && chip("unknown", "time", t("nothingInRange")),
    reranked === false && chip("unknown", "reranker", t("notReranked")),
    prefers_newest && chip("time", "time", t("newest")),
    ...synonyms
      .filter(({ alternatives }) => alternatives?.length)
      .map(({ word, alternatives }) => chip("synonym", "synonym", word, el("span", `≈ ${alternatives.join(" / ")}`))),
    phrase && chip("phrase", "phrase", phrase),
    ...excluded.map((word) => chip("excluded", "excluded", word)),
  ].filter(Boolean);
}

/** A time as the server wrote it, in the index's zone and not the browser's. @param {string} time */
const moment = (time) => time.slice(0, 16).replace("T", " ").replace(/ 00:00$/, "");

/** A half-open range; whole days are shown up to the last one included. @param {string?} start @param {string?} end */
function range(start, end) {
  if (!end) return start ? t("since", moment(start)) : "";
  if (!start) return t("before", moment(end));
  const [from, to] = [moment(start), moment(end)];
  const isWholeDays = from < to && [from, to].every((time) => /^\d{4}-\d\d-\d\d$/.test(time));
  const last = isWholeDays ? new Date(Date.parse(to) - DAY).toISOString().slice(0, 10) : to;
  return from === last ? from : `${from} – ${last}`;
}

/** One mode's results. @param {Outcome} outcome @param {boolean} isCompared */
function column({ mode, response, error }, isCompared) {
  const head = el("div.head", el(isCompared ? "h2" : "h2.unseen", t(mode)), response && el("span", tally(response)));
  const section = el(`section.column.${mode}`, head);
  if (error) {
    const isExpected = mode === "semantic" && error.status === 400;
    const { message } = error;
    section.append(isExpected ? el("p.empty", t("noSemantic"), el("small", message)) : el("p.error", message));
    return section;
  }
  const { hits = [], pending_vectors, explain } = response;
  const firstWeak = hits.findIndex(({ score }) => score < ANSWER_SCORE);
  if (pending_vectors && mode !== "lexical") section.append(el("p.note", t("pending", pending_vectors)));
  if (!hits.length) section.append(el("p.empty", t("nothing")));
  hits.forEach((hit, place) => {
    if (place === firstWeak) section.append(place ? el("p.divider", t("weakBelow")) : el("p.note", t("noAnswer")));
    section.append(card(hit, explain));
  });
  return section;
}

/** @param {Json} hit @param {Json} [understood] */
function card(hit, understood) {
  const { path, headings = [], page, sheet, row } = hit.location ?? {};
  const trail = [path ?? hit.id, ...headings.filter((heading) => heading !== hit.title)].join(" › ");
  const place = dotted(trail, page && t("page", page), sheet && t("sheet", sheet), row && t("row", row));
  const validity = range(hit.valid_from, hit.valid_to);
  const standing = dotted(hit.source && `${t("source")} ${hit.source}`, validity && `${t("validity")} ${validity}`);
  const claim = ({ id, text, source, valid_from }) => el("p", text, el("small", dotted(source, range(valid_from), id)));
  // Rounded down, so that a hit under the threshold never reads 0.50.
  const score = el("span.score", el("span.unseen", t("score")), (Math.floor(hit.score * 100 + 1e-6) / 100).toFixed(2));
  score.style.setProperty("--share", hit.score);
  return el(
    hit.score < ANSWER_SCORE ? "article.hit.weak" : "article.hit",
    el("div.title", el("h3", hit.title || hit.id), score),
    el("p.place", dotted(place, hit.time && moment(hit.time), hit.scope && `${t("scope")} ${hit.scope}`, standing)),
    hit.sibling && el("p.flag", t("sibling", hit.sibling)),
    hit.redirected_from && el("p.flag", t("redirected", hit.redirected_from)),
    Object.assign(el("p.text", ...highlighted(hit.text, hit.highlights)), { lang: "zh-CN" }),
    hit.copies?.length > 0 && el("p.place", t("copies", hit.copies.map(({ id }) => id).join(", "))),
    hit.conflicts?.length > 0 && el("div.conflicts", el("b", t("conflicts")), ...hit.conflicts.map(claim)),
    hit.explain && why(hit.explain, understood),
  );
}

/** @param {string} text @param {[number, number][]} spans Counted in code points, unlike a string's indices. */
function highlighted(text, spans = []) {
  const points = [...text];
  const parts = [];
  let done = 0;
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    if (end <= done) continue;
    parts.push(points.slice(done, start).join(""), el("mark", points.slice(Math.max(start, done), end).join("")));
    done = end;
  }
  return [...parts, points.slice(done).join("")];
}

/** @param {Json} reasons @param {Json} [understood] */
function why(reasons, { mode, terms = [], ignored = [] } = {}) {
  const { lexical_rank, lexical_score = 0, semantic_rank, cosine, name_rank, names = [], in_time_range } = reasons;
  const ranked = (rank) => (rank ? t("rank", rank) : t("unranked"));
  const judged = ({ name, verdict, is_subject }) => {
    const role = verdict !== "absent" && t(is_subject ? "subject" : "mention");
    return [name, dotted(t(verdict === "sibling" ? "lookAlike" : verdict), role)];
  };
  const words = terms.filter(({ view }) => view === "word").map(({ term }) => term);
  const rows = [
    [t("lexical"), mode !== "semantic" && dotted(ranked(lexical_rank), t("matched", lexical_score.toFixed(2)))],
    [t("semantic"), cosine != null && dotted(ranked(semantic_rank), t("cosine", cosine.toFixed(2)))],
    [t("reranker"), reasons.rerank_score?.toFixed(2)],
    [t("name"), name_rank && ranked(name_rank)],
    ...names.map(judged),
    [t("time"), in_time_range != null && t(in_time_range ? "inRange" : "outOfRange")],
    [t("terms"), mode !== "semantic" && dotted(...words)],
    [t("ignored"), dotted(...ignored)],
  ];
  const cells = rows.flatMap(([label, value]) => (value ? [el("dt", label), el("dd", value)] : []));
  return el("details.why", el("summary", t("why")), el("dl", ...cells));
}

// Upload

/** Files go one at a time, since the server refuses a flood of writes. */
let uploads = Promise.resolve();

/** @param {Iterable<File>} files */
function enqueue(files) {
  const rows = [...files].map((file) => {
    const row = el("li", el("b", file.name), el("span", t("waiting")), Object.assign(el("progress"), { value: 0 }));
    const target = { path: route(`files/${encodeURIComponent(file.name)}`), signal: context.signal };
    uploads = uploads.then(() => upload(file, target, row));
    return row;
  });
  $("uploads").prepend(...rows);
}

/** @param {File} file @param {{path: string, signal: AbortSignal}} target @param {HTMLElement} row */
async function upload(file, { path, signal }, row) {
  const [, status, bar] = row.children;
  bar.ariaLabel = file.name;
  const onProgress = (share) => {
    status.textContent = share < 1 ? `${Math.floor(share * 100)}%` : t("indexing");
    if (share < 1) bar.value = share;
    else bar.removeAttribute("value");
  };
  try {
    if (file.size > LARGEST_FILE) throw new Failure(t("tooLarge"));
    await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new Failure(t("unreadable"))));
    const report = await call("PUT", path, { body: file, signal, onProgress });
    const counts = dotted(...["added", "unchanged", "forgotten"].map((name) => report[name] && t(name, report[name])));
    const problems = [...(report.failed ?? []), ...(report.skipped ?? [])];
    status.textContent = counts || t("nothingAdded");
    row.className = counts ? "done" : "failed";
    row.append(el("p.error", problems.map(({ cause }) => cause).join("\n")));
    showStats();
    search();
  } catch (error) {
    status.textContent = t("nothingAdded");
    row.className = "failed";
    row.append(el("p.error", error.message));
  }
  bar.remove();
}

// Synonyms

/** The server's list. Until it has loaded nothing can be saved, which would replace it unseen. @type {string?} */
let savedSynonyms = null;
const synonymsSignal = newestOnly();
const hasUnsavedSynonyms = () => savedSynonyms !== null && $("synonyms").value !== savedSynonyms;
const mayLeave = () => !hasUnsavedSynonyms() || confirm(t("discard"));

/** @param {string} message @param {"" | "done" | "error"} kind */
function tellSynonyms(message, kind = "") {
  Object.assign($("synonyms-status"), { textContent: message, className: kind });
}

async function loadSynonyms() {
  savedSynonyms = null;
  $("synonyms").readOnly = $("save").disabled = true;
  tellSynonyms(canWrite ? "" : t("readOnly"));
  try {
    $("synonyms").value = (await call("GET", route("synonyms"), { signal: synonymsSignal() })).text ?? "";
    savedSynonyms = $("synonyms").value;
    $("synonyms").readOnly = $("save").disabled = !canWrite;
  } catch (error) {
    tellSynonyms(error.message, "error");
  }
}

async function saveSynonyms() {
  const editor = $("synonyms");
  const text = editor.value;
  try {
    await call("PUT", route("synonyms"), { body: { text }, signal: synonymsSignal() });
    savedSynonyms = text;
    if (!hasUnsavedSynonyms()) tellSynonyms(t("saved"), "done");
    search();
  } catch (error) {
    const [, line, cause] = /^line (\d+): (.*)/s.exec(error.message) ?? [];
    tellSynonyms(line ? t("badLine", line, cause) : error.message, "error");
    if (!line || editor.value !== text) return;
    const lines = text.split("\n").slice(0, Number(line));
    const end = lines.join("\n").length;
    editor.focus();
    editor.setSelectionRange(end - lines.at(-1).length, end);
    editor.scrollTop = (lines.length - 3) * parseFloat(getComputedStyle(editor).lineHeight);
  }
}

// Wiring

document.documentElement.lang = t("language");
for (const [source, property] of Object.entries({ text: "textContent", label: "ariaLabel", hint: "placeholder" })) {
  for (const element of document.querySelectorAll(`[data-${source}]`)) element[property] = t(element.dataset[source]);
}

for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => show(tab.value);
$("index").onchange = () => (mayLeave() ? openIndex() : ($("index").value = index));
$("change-key").onclick = () => askForKey("");
$("cancel-key").onclick = () => $("key-dialog").close();
$("key-form").onsubmit = (event) => {
  event.preventDefault();
  if (!mayLeave()) return;
  sessionStorage.setItem(KEY_ITEM, $("key").value.trim());
  $("key").value = "";
  $("key-dialog").close();
  $("query").focus();
  connect();
};

$("search").onsubmit = (event) => {
  event.preventDefault();
  if (index) search();
  else connect();
};
$("search").onkeydown = (event) => {
  // Enter in an input method only confirms its text. Safari has ended the composition by then, but reports 229.
  if (event.key === "Enter" && (event.isComposing || event.keyCode === 229)) event.preventDefault();
};
$("compare").onchange = search;
$("viewer").oninput = () => $("viewer").classList.toggle("set", Boolean($("scope").value || $("groups").value));
document.onkeydown = (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input:not([type=checkbox], [type=file]), textarea, dialog")) return;
  event.preventDefault();
  show("search");
  $("query").focus();
  $("query").select();
};

$("files").onchange = () => {
  enqueue($("files").files);
  $("files").value = "";
};
// The whole page takes a drop; otherwise a near miss would make the browser open the file.
document.ondragover = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = canWrite ? "copy" : "none";
  if (!canWrite) return;
  show("upload");
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") enqueue(event.dataTransfer.files);
};
document.ondragleave = () => document.body.classList.remove("dragging");

$("synonyms").oninput = () => tellSynonyms(hasUnsavedSynonyms() ? t("unsaved") : "");
$("save").onclick = saveSynonyms;
window.onbeforeunload = (event) => {
  if (hasUnsavedSynonyms()) event.preventDefault();
};

connect();
