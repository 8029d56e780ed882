
// The list of bags. Marking never reorders it, and the address remembers the place in it.
const PAGE = 200, CONTROLS = ["search", "view", "sort"];
const bags = new Map(); // by name
let shown = [], chosen = 0, threshold = run.threshold, beforeSearch = null; // One past the last is the end.

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const classesIn = (row) => [...row.devices.map(([name]) => name), ...reviewOf(row).marks.map(({ name }) => name)];
// A bag with a caution may hold more than was found.
const countOf = ({ devices, caution }) => caution ? `${devices.length || ""}?` : devices.length;
// The variance of what was found: a model learns most where it is least sure.
const doubtOf = (row) => (row.devices.length ? row.devices.map(([, p]) => p) : [row.score]).reduce((sum, p) => sum + p * (1 - p), 0);
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const ORDERS = {
  score: () => 0,
  doubt: (a, b) => b.doubt - a.doubt,
  name: (a, b) => byName(a.name, b.name),
  devices: (a, b) => b.devices.length - a.devices.length,
  verdict: (a, b) => byName(verdictWords(reviewOf(a)), verdictWords(reviewOf(b))),
};

function takeBags(rows) {
  return rows.map(([name, score, id, content, caution, gone, devices]) => {
    const row = { name, score, id, content, caution, gone, devices };
    row.doubt = doubtOf(row);
    bags.set(name, row);
    return row;
  });
}

function listed(rows) {
  const sought = folded($("search").value.trim()), spot = new Set(run.spotChecks), order = ORDERS[$("sort").value];
  const isListed = sought ? (row) => folded([row.name, ...classesIn(row)].join("\n")).includes(sought) : {
    above: (row) => row.caution || (threshold === run.threshold ? row.devices.length : row.score >= threshold),
    open: (row) => !reviewOf(row).verdict,
    spot: (row) => spot.has(row.name),
    all: () => true,
  }[$("view").value];
  return rows.filter(isListed).sort((a, b) => order(a, b) || b.score - a.score);
}

function filter(name) {
  shown = listed([...bags.values()]);
  $("view").disabled = Boolean($("search").value.trim());
  $("level").textContent = threshold.toFixed(2);
  $("reset").disabled = threshold === run.threshold;
  showOverview();
  choose(Math.max(0, shown.findIndex((row) => row.name === name)));
}

function showOverview() {
  $("totals").textContent = run.totals;
  $("origin").textContent = [
    `As of ${run.written}, from ${run.inputs.join(", ") || "unknown inputs"}${run.otherInputs ? ` and ${run.otherInputs} more` : ""}.`,
    ...run.waiting ? [`The run was not finished: ${run.waiting} scans were waiting.`] : [],
    ...run.remarks,
  ].join(" ");
  const sought = folded($("search").value.trim()), failed = run.failed.filter(([name]) => folded(name).includes(sought));
  const rows = failed.slice(0, PAGE);
  if (failed.length > PAGE) rows.push([`${failed.length - PAGE} more`, "Search, or see summary.csv."]);
  $("failures").replaceChildren(...rows.map((row) => element("tr", ...row.map((cell) => element("td", cell)))));
  $("failed").hidden = !failed.length;
}

// Only the list scrolls, never the page.
function reveal(list, row, headerHeight = 0) {
  if (!row) return;
  const outer = list.getBoundingClientRect(), inner = row.getBoundingClientRect();
  list.scrollTop += Math.min(inner.top - outer.top - headerHeight, Math.max(0, inner.bottom - outer.bottom));
}

const pageStart = () => PAGE * Math.floor(clamp(chosen, 0, shown.length - 1) / PAGE);

function choose(index) {
  chosen = clamp(index, 0, shown.length);
  const first = pageStart(), page = shown.slice(first, first + PAGE);
  $("bags").replaceChildren(...page.map((each, i) => {
    const cells = [each.name, each.score.toFixed(2), countOf(each), verdictWords(reviewOf(each))];
    const row = element("tr", ...cells.map((cell) => element("td", cell)));
    row.cells[1].className = row.cells[2].className = "number";
    row.setAttribute("aria-selected", first + i === chosen);
    row.onclick = () => choose(first + i);
    return row;
  }));
  reveal($("list"), $("bags").rows[chosen - first], 24);
  const done = shown.filter((row) => reviewOf(row).verdict).length, left = shown.length - done;
  Object.assign($("progress"), { max: shown.length || 1, value: done });
  $("count").textContent = `${shown.length} of ${bags.size} screened bags, ${done} with a verdict` +
    (shown.length > PAGE ? `; showing ${first + 1} to ${first + page.length}` : "");
  $("earlier").hidden = $("later").hidden = shown.length <= PAGE;
  $("earlier").disabled = first === 0;
  $("later").disabled = first + PAGE >= shown.length;
  const judged = [...bags.values()].filter((row) => verdictWords(reviewOf(row))).length;
  $("download").textContent = `Download ${counted(judged, "verdict")}`;
  $("end").hidden = chosen < shown.length;
  $("ending").textContent = !shown.length ? "No bag is listed."
    : `This is the end of the list. ${left ? `${counted(left, "bag")} still without a verdict.` : "Every bag in it has a verdict."}`;
  $("resume").hidden = !left;
  openBag(shown[chosen], shown[chosen + 1]);
  remember();
}

const refresh = () => choose(chosen);

function goTo(name) {
  if (shown.some((row) => row.name === name)) return choose(shown.findIndex((row) => row.name === name));
  [$("search").value, $("view").value] = ["", "all"];
  filter(name);
}

function remember() {
  const place = new URLSearchParams(CONTROLS.map((id) => [id, $(id).value]));
  if (threshold !== run.threshold) place.set("threshold", threshold);
  place.set("scan", (shown[chosen] ?? shown.at(-1))?.name ?? "");
  try {
    history.replaceState(null, "", `#${place}`);
  } catch { // Browsers limit how often this may be done.
  }
}

function restore() {
  const place = new URLSearchParams(location.hash.slice(1));
  const hasFindings = [...bags.values()].some((row) => row.devices.length || row.caution);
  $("search").value = place.get("search") ?? "";
  for (const [id, usual] of [["view", hasFindings ? "above" : "all"], ["sort", "score"]]) {
    $(id).value = place.get(id);
    $(id).value ||= usual;
  }
  if (Number.isFinite(parseFloat(place.get("threshold")))) threshold = parseFloat(place.get("threshold"));
  $("threshold").value = threshold;
  filter(place.get("scan"));
}

// Bags that arrive join the end of the list.
async function update() {
  const { bags: rows = [], dropped = [], reviews = {}, ...overview } = await backend.changes();
  if (!takeReviews(reviews) && !dropped.length) return;
  Object.assign(run, overview);
  for (const name of dropped) bags.delete(name);
  const known = new Set(shown.map((row) => row.name)), arrived = takeBags(rows).filter((row) => !known.has(row.name));
  chosen -= shown.slice(0, chosen).filter((row) => !bags.has(row.name)).length;
  const isAtEnd = shown.length && !bag;
  shown = [...shown.map((row) => bags.get(row.name)).filter(Boolean), ...listed(arrived)];
  if (bag && bags.get(bag.name)?.id !== bag.id) warn(`The result of ${bag.name} has just been replaced or removed.`);
  showOverview();
  choose(isAtEnd ? shown.length : chosen);
}

function search() {
  if ($("search").value.trim()) {
    beforeSearch ??= bag?.name;
    filter(bag?.name);
  } else {
    filter(beforeSearch ?? bag?.name);
    beforeSearch = null;
  }
}

$("search").oninput = search;
$("threshold").oninput = () => { threshold = $("threshold").valueAsNumber; $("view").value = "above"; filter(bag?.name); };
$("reset").onclick = () => { $("threshold").value = threshold = run.threshold; filter(bag?.name); };
$("earlier").onclick = () => choose(pageStart() - PAGE);
$("later").onclick = () => choose(pageStart() + PAGE);
$("resume").onclick = () => choose(shown.findIndex((row) => !reviewOf(row).verdict));
