
// The chosen bag. Nothing of it can be marked until its own pictures are on the screen.
let bag = null; // its row of the list, and what has been loaded and chosen since it was opened
const loaded = new Map(); // by result: the last few bags' details and voxels, as promises

function loadBag(row) {
  const parts = loaded.get(row.id) ?? {
    details: backend.details(row).then(async (details) => ({
      ...details,
      picture: await loadImage(details.picture),
      projections: await Promise.all(details.projections.map(loadImage)),
    })),
    voxels: backend.voxels?.(row),
  };
  Promise.all(Object.values(parts)).catch(() => loaded.delete(row.id));
  loaded.delete(row.id);
  loaded.set(row.id, parts);
  if (loaded.size > 5) loaded.delete(loaded.keys().next().value);
  return parts;
}

async function openBag(row, next) {
  if (row?.id === bag?.id) return showBag();
  const own = bag = row && { ...row, items: [], chosen: 0, problem: "" };
  showBag();
  if (!own) return;
  try {
    const parts = loadBag(row), details = await parts.details;
    if (bag !== own) return;
    Object.assign(own, { details, cursor: details.shape.map((n, a) => n * details.spacing[a] / 2) });
    chooseItem(0);
    own.voxels = await parts.voxels;
    if (bag !== own) return;
    if (own.voxels && !own.items.length) own.cursor = middleOf(voxelBounds(own.voxels));
    if (hidingPlaces().length && !own.devices.length) own.cursor = middleOf(inMm(hidingPlaces()[0]));
    drawViews();
    if (next) loadBag(next);
  } catch (error) {
    own.problem = error.message;
    if (bag === own) showBag();
  }
}

const openReports = () => reviewOf(bag).verdict === "complete" ? []
  : bag.items.filter((item) => item.candidate?.isReported && !item.mark);

function itemWords(item) {
  const { candidate, mark } = item, sides = inMm(item.box);
  const state = item.isDraft ? "proposed" : mark ? (mark.electrical ? (candidate ? "accepted" : "added") : "rejected")
    : !candidate.isReported ? "near miss" : reviewOf(bag).verdict === "complete" ? "no device, as the bag is complete" : "reported";
  const size = AXES.map((a) => Math.round(sides[1][2 - a] - sides[0][2 - a])).join(" × ");
  const centre = candidate?.centre ? ` at ${candidate.centre.map(Math.round).join(", ")}` : "";
  return `: ${state}${candidate ? `, probability ${candidate.probability.toFixed(2)}` : ""}, ${size} mm${centre}`;
}

function showBag() {
  $("bag").hidden = !bag;
  if (!bag) return;
  const review = reviewOf(bag), { details, draft } = bag;
  bag.items = details ? itemsOf(details.candidates, review) : [];
  if (draft) bag.items.push({ isDraft: true, name: "other device", box: draft.boxes[draft.scale] });
  bag.chosen = clamp(bag.chosen, 0, bag.items.length - 1);
  const item = bag.items[bag.chosen], open = openReports().length;

  $("bag").setAttribute("aria-busy", !details);
  $("name").textContent = bag.name;
  const state = bag.devices.length ? "Flagged" : bag.caution ? "Not cleared" : "Not flagged";
  $("state").textContent = `${state}, score ${bag.score.toFixed(2)}${bag.gone ? ", no longer in the inputs" : ""}`;
  $("caution").textContent = `A device could have been missed. ${bag.caution}`;
  $("caution").hidden = !bag.caution;
  $("finish").textContent = open ? `Accept ${open} and complete` : "Complete";
  const pressed = review.verdict === "complete" && !acceptedIn(review).length ? "no" : review.verdict;
  for (const button of $("verdicts").querySelectorAll("[value]")) {
    button.setAttribute("aria-pressed", button.value === pressed);
    button.disabled = !details;
  }
  $("devices").replaceChildren(...bag.items.map((each, i) => {
    const row = element("li", element("i", i + 1), element("b", each.name), itemWords(each));
    row.firstChild.style.background = colourOf(each, i);
    row.setAttribute("aria-selected", i === bag.chosen);
    row.onclick = () => chooseItem(i);
    return row;
  }));
  reveal($("devices"), $("devices").children[bag.chosen]);
  for (const control of document.querySelectorAll("#actions button, #actions input, #ends input")) control.disabled = !item;
  $("scales").hidden = !item?.isDraft;
  const values = [item?.name, ...AXES.flatMap((a) => [0, 1].map((end) => item?.box[end][a]))];
  [$("class"), ...$("ends").querySelectorAll("input")].forEach((input, i) => {
    if (input !== document.activeElement) input.value = values[i] ?? "";
  });
  showCloseup(item);
  drawViews();
}

// Another thing's picture never stays while this one's loads.
function showCloseup(item) {
  const isMoved = item && `${item.box}` !== `${item.candidate?.box}`;
  const source = (isMoved && backend.closeup?.(bag, item.box)) || item?.candidate?.closeup || "";
  $("blank").textContent = bag.problem || (source ? "" : !bag.details ? "Loading…"
    : item ? "Only `uxpr review` can show this box from close up." : "Nothing was reported, or came near it.");
  if ($("closeup").getAttribute("src") === source) return;
  const image = $("closeup").cloneNode();
  image.hidden = !source;
  image.setAttribute("src", source);
  $("closeup").replaceWith(image);
}

function chooseItem(index) {
  if (!bag?.details) return;
  bag.chosen = index;
  showBag();
  if (bag.items[bag.chosen]) bag.cursor = middleOf(inMm(bag.items[bag.chosen].box));
  drawViews();
}

async function proposeAt(place) {
  const own = bag, asked = own.asked = [...place];
  drawViews();
  const { boxes, best } = await backend.proposals(own, asked).catch((error) => (warn(error.message), {}));
  if (bag !== own || own.asked !== asked || !boxes) return;
  // Where the sieve found nothing, a small box is offered, to be dragged to size.
  const { shape, spacing } = own.details;
  const around = [-15, 15].map((mm, end) => AXES.map((a) => clamp(Math.round((asked[a] + mm) / spacing[a]), end, shape[a] - 1 + end)));
  own.draft = { boxes: boxes.length ? boxes : [around], scale: best };
  own.chosen = Infinity;
  showBag();
}

function rescale(step) {
  if (!bag?.draft) return;
  bag.draft.scale = clamp(bag.draft.scale + step, 0, bag.draft.boxes.length - 1);
  showBag();
}

function dropDraft() {
  if (bag) bag.draft = null;
  showBag();
}

function withEnd(box, end, axis, voxel) {
  const moved = box.map((corner) => [...corner]);
  moved[end][axis] = clamp(Math.round(voxel), end ? box[0][axis] + 1 : 0, end ? bag.details.shape[axis] : box[1][axis] - 1);
  return moved;
}

function mark(electrical, changes) {
  const item = bag?.items[bag.chosen];
  if (!item) return;
  if (item.isDraft) bag.draft = null;
  changeReviews([[bag, withMark(reviewOf(bag), item, electrical, changes)]]);
  refresh();
}

// Naming a thing or moving its box accepts it, unless it was rejected. A proposal stays one.
function edit(changes) {
  const item = bag?.items[bag.chosen];
  if (item?.isDraft && changes.box) {
    bag.draft.boxes[bag.draft.scale] = changes.box;
    showBag();
  } else if (item) mark(item.mark?.electrical ?? true, changes);
}

function judgeItem(electrical) {
  if (!bag?.details) return;
  if (!electrical && bag.items[bag.chosen]?.isDraft) return dropDraft();
  mark(electrical);
  if (openReports().length) chooseItem(bag.items.indexOf(openReports()[0]));
}

function judgeBag(verdict) {
  if (!bag?.details) return;
  let review = reviewOf(bag);
  if (verdict === "complete") {
    for (const item of openReports()) review = withMark(review, item, true);
    if (review.verdict === "yes" && !acceptedIn(review).length) {
      return warn("This bag is said to hold a device. Mark that first, or press N if it holds none.");
    }
  } else if (verdict === "no") {
    for (const item of bag.items.filter((each) => each.mark?.electrical)) review = withMark(review, item, false);
  }
  changeReviews([[bag, { verdict: verdict === "no" ? "complete" : verdict, marks: verdict ? review.marks : [] }]]);
  bag.draft = null;
  choose(chosen + Boolean(verdict));
}

for (const a of AXES) {
  const inputs = [0, 1].map((end) => {
    const input = Object.assign(element("input"), { type: "number" });
    input.setAttribute("aria-label", `${"zyx"[a]} ${end ? "stop" : "start"}, in voxels`);
    input.onchange = () => input.value && edit({ box: withEnd(bag.items[bag.chosen].box, end, a, input.valueAsNumber) });
    input.onblur = showBag;
    return input;
  });
  $("ends").append("zyx"[a], ...inputs);
}
$("class").onchange = $("class").onkeydown = (event) => {
  const name = $("class").value.trim().toLowerCase().replace(/[\s_-]+/g, " "), item = bag?.items[bag.chosen];
  if (name && name !== item?.mark?.name && (event.type === "change" || event.key === "Enter")) edit({ name });
};
$("class").onfocus = () => {
  const names = new Set(["phone", "laptop", "hard drive", "other device"]);
  for (const row of bags.values()) classesIn(row).forEach((name) => names.add(name));
  $("classes").replaceChildren(...[...names].sort().map((name) => new Option(name)));
  $("class").select();
};
$("class").onblur = showBag;
