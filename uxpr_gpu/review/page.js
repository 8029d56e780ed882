// Text from scans only ever reaches the page as text nodes.
"use strict";
const $ = (id) => document.getElementById(id);
const run = JSON.parse($("data").textContent);
const PAGE = 200;
const WORDS = { yes: "device", no: "no device", unsure: "unsure" };
const KEYS = { d: "yes", n: "no", u: "unsure", c: "" };

// A picture's name stands for one scan, screened by one model, so verdicts are kept under it.
const stored = (action) => {
  try { return action(localStorage); } catch { return null; } // The browser may forbid storage.
};
// A local file that asks Chromium for its storage too early may get a throwaway one. An answer to
// any other question shows that the browser knows the page.
const storageReady = Promise.allSettled([navigator.permissions?.query({ name: "geolocation" })]);
const bags = run.bags.map(([name, score, picture, devices, caution, gone]) => ({
  name, score, picture, devices, caution, gone,
  verdict: "",
  text: [name, ...devices.map(([kind]) => kind)].join("\n").toLowerCase(),
}));
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const ORDERS = {
  score: (a, b) => b.score - a.score,
  name: (a, b) => byName(a.name, b.name),
  devices: (a, b) => b.devices.length - a.devices.length || b.score - a.score,
  verdict: (a, b) => byName(a.verdict, b.verdict) || b.score - a.score,
};
let shown = [], chosen = 0, threshold = run.threshold, unsaved = false;

// A bag with a caution may hold more than was found.
const countOf = ({ devices, caution }) => caution ? `${devices.length || ""}?` : devices.length;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function filter() {
  const sought = $("search").value.trim().toLowerCase(), view = $("view").value;
  const above = (bag) => threshold === run.threshold ? bag.devices.length > 0 : bag.score >= threshold;
  const before = shown[chosen];
  if (sought) shown = bags.filter((bag) => bag.text.includes(sought));
  else if (view === "spot") shown = run.spotChecks.map((i) => bags[i]);
  else shown = bags.filter((bag) => view === "all" || bag.caution || above(bag));
  shown.sort(ORDERS[$("sort").value]);
  $("view").disabled = Boolean(sought);
  $("level").textContent = threshold.toFixed(2);
  $("reset").disabled = threshold === run.threshold;

  const failed = run.failed.filter(([name]) => name.toLowerCase().includes(sought));
  const rows = failed.slice(0, PAGE);
  if (failed.length > PAGE) rows.push([`${failed.length - PAGE} more`, "Search, or see summary.csv."]);
  $("failures").replaceChildren(...rows.map((row) => element("tr", ...row.map((c) => element("td", c)))));
  $("failed").hidden = !failed.length;
  choose(Math.max(0, shown.indexOf(before)));
}

function choose(index) {
  chosen = Math.max(0, Math.min(index, shown.length - 1));
  const first = chosen - (chosen % PAGE), page = shown.slice(first, first + PAGE);
  $("bags").replaceChildren(...page.map((bag, i) => {
    const cells = [bag.name, bag.score.toFixed(2), countOf(bag), WORDS[bag.verdict] ?? ""];
    const row = element("tr", ...cells.map((cell) => element("td", cell)));
    row.cells[1].className = row.cells[2].className = "number";
    row.setAttribute("aria-selected", first + i === chosen);
    row.onclick = () => choose(first + i);
    return row;
  }));
  $("bags").rows[chosen - first]?.scrollIntoView({ block: "nearest" });
  $("count").textContent = `${shown.length} of ${bags.length} screened bags` +
    (shown.length > PAGE ? `, showing ${first + 1} to ${first + page.length}` : "");
  $("earlier").hidden = $("later").hidden = shown.length <= PAGE;
  $("earlier").disabled = first === 0;
  $("later").disabled = first + PAGE >= shown.length;
  const judged = bags.filter((bag) => bag.verdict).length;
  $("download").textContent = `Download ${judged} verdict${judged === 1 ? "" : "s"}`;
  $("download").disabled = !judged;
  $("bag").hidden = !shown.length;
  if (shown.length) show(shown[chosen]);
}

function show(bag) {
  $("name").textContent = bag.name;
  const state = bag.devices.length ? "Flagged" : bag.caution ? "Not cleared" : "Not flagged";
  $("state").textContent = `${state}, score ${bag.score.toFixed(2)}` + (bag.gone ? ", no longer in the inputs" : "");
  $("caution").textContent = `A device could have been missed. ${bag.caution}`;
  $("caution").hidden = !bag.caution;
  $("picture").src = `pictures/${bag.picture}.jpg`;
  $("devices").replaceChildren(...bag.devices.map(([kind, probability, sides, centre, mm3]) => element(
    "li",
    element("b", kind), `, probability ${probability.toFixed(2)}`,
    element("span", `${sides.join(" × ")} mm, ${Number((mm3 / 1000).toPrecision(2))} ml`),
    element("span", `centre at ${centre.join(", ")} mm`),
  )));
  for (const button of $("verdicts").children) button.setAttribute("aria-pressed", button.value === bag.verdict);
}

function judge(verdict) {
  const bag = shown[chosen];
  if (!bag) return;
  bag.verdict = verdict;
  storageReady.then(() => {
    if (!stored((storage) => (storage.setItem(`uxpr ${bag.picture}`, verdict), true))) unsaved = true;
  });
  choose(chosen + Boolean(verdict));
}

function download() {
  // As in summary.csv, a quote keeps a spreadsheet from taking text for a formula.
  const cell = (text) => `"${text.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
  const rows = bags.filter((bag) => bag.verdict).map((bag) =>
    [cell(bag.name), bag.verdict, bag.score.toFixed(6), bag.devices.length || (bag.caution ? "" : 0),
      cell(run.trainedOn)].join(","));
  const text = ["\ufeffscan,electrical,score,devices,trained_on", ...rows, ""].join("\r\n");
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = "verdicts.csv";
  link.click();
  unsaved = false;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (event.target === $("search")) {
    if (key === "enter" || key === "arrowdown") $("search").blur();
    return;
  }
  if (event.target.tagName === "SELECT") return;
  if (key === "j" || key === "arrowdown") choose(chosen + 1);
  else if (key === "k" || key === "arrowup") choose(chosen - 1);
  else if (key === "/") $("search").focus();
  else if (Object.hasOwn(KEYS, key)) event.repeat || judge(KEYS[key]);
  else return;
  event.preventDefault();
});
window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
$("search").oninput = filter;
$("view").onchange = $("sort").onchange = (event) => { event.target.blur(); shown = []; filter(); };
$("threshold").oninput = () => { threshold = $("threshold").valueAsNumber; $("view").value = "above"; filter(); };
$("reset").onclick = () => { $("threshold").value = threshold = run.threshold; filter(); };
$("earlier").onclick = () => choose(chosen - (chosen % PAGE) - PAGE);
$("later").onclick = () => choose(chosen - (chosen % PAGE) + PAGE);
$("download").onclick = download;
for (const button of $("verdicts").children) button.onclick = () => judge(button.value);

document.title = `${run.run}: screening report`;
$("totals").textContent = run.totals;
$("notice").textContent = `${run.notice} It reports devices from probability ${run.threshold.toFixed(2)}.`;
$("origin").textContent = [
  `As of ${run.written}, from ${run.inputs.join(", ") || "unknown inputs"}${run.otherInputs ? ` and ${run.otherInputs} more` : ""}.`,
  ...run.waiting ? [`The run was not finished: ${run.waiting} scans were waiting.`] : [],
  ...run.remarks,
].join(" ");
$("threshold").value = threshold;
if (!bags.some((bag) => bag.devices.length || bag.caution)) $("view").value = "all";
filter();
storageReady.then(() => {
  const saved = stored((storage) => ({ ...storage })) ?? {};
  for (const bag of bags) bag.verdict ||= saved[`uxpr ${bag.picture}`] ?? "";
  choose(chosen);
});
