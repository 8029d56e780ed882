
// Each command has a key, and most have a button with that key. Then the page starts.
function toggle(name) {
  document.body.classList.toggle(name, look[name] = !look[name]);
  $("toggles").querySelector(`[value=${name}]`).setAttribute("aria-pressed", look[name]);
  drawViews();
}

// A key that is held down, or the second click of a double click, never repeats one of these.
// They also wait until an alert has been closed.
const MARKING = {
  a: () => judgeItem(true), r: () => judgeItem(false),
  f: () => judgeBag("complete"), n: () => judgeBag("no"), d: () => judgeBag("yes"), u: () => judgeBag("unsure"),
  c: () => judgeBag(""), z: undo,
};
const LOOKING = {
  j: () => choose(chosen + 1), arrowdown: () => choose(chosen + 1),
  k: () => choose(chosen - 1), arrowup: () => choose(chosen - 1),
  arrowright: () => chooseItem(bag?.chosen + 1), arrowleft: () => chooseItem(bag?.chosen - 1),
  w: () => toggle("metal"), h: () => toggle("plain"), x: () => toggle("zoomed"), p: () => toggle("through"),
  t: () => { look.turn += Math.PI / 12; drawViews(); },
  "+": () => rescale(1), "=": () => rescale(1), "-": () => rescale(-1),
  m: () => bag?.voxels && proposeAt(bag.cursor),
  pageup: () => moveCursor(1, -1), pagedown: () => moveCursor(1, 1),
  "shift arrowup": () => moveCursor(0, 2), "shift arrowdown": () => moveCursor(0, -2),
  "shift arrowright": () => moveCursor(2, 2), "shift arrowleft": () => moveCursor(2, -2),
  e: () => $("class").focus(), b: () => $("ends").querySelector("input").select(), "/": () => $("search").select(),
  escape: () => { warn(""); dropDraft(); },
};

function command(key, isRepeat) {
  const isMarking = Object.hasOwn(MARKING, key);
  if (isMarking && !isRepeat && ($("alert").hidden || key === "z")) MARKING[key]();
  if (Object.hasOwn(LOOKING, key)) LOOKING[key]();
  return isMarking || Object.hasOwn(LOOKING, key);
}

let typedInMenuAt = -Infinity;
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !event.key) return;
  const key = event.key.toLowerCase(), field = event.target.closest("select, input:not([type=range])");
  if (event.target === $("threshold") && ["arrowleft", "arrowright"].includes(key)) return;
  if (!field) {
    const isShifted = event.shiftKey && key.startsWith("arrow");
    if (command(isShifted ? `shift ${key}` : key, event.repeat)) event.preventDefault();
    return;
  }
  if (field.tagName === "SELECT") typedInMenuAt = event.timeStamp;
  if (key === "escape" && field === $("search")) {
    field.value = "";
    search();
  } else if (key === "escape" && field.tagName === "INPUT") field.value = ""; // which changes nothing
  if (key === "escape" || key === "enter" || (key === "arrowdown" && field === $("search"))) field.blur();
});
// A click leaves no focus on a button, where Space would press it again. It does end any typing.
document.addEventListener("mousedown", (event) => {
  if (!event.target.closest("button, #bags, #devices, canvas")) return;
  document.activeElement.blur();
  event.preventDefault();
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = (event) => command(button.dataset.key, event.detail > 1);
}
// While a menu is typed in, it keeps the keys.
$("view").onchange = $("sort").onchange = (event) => {
  if (event.timeStamp - typedInMenuAt > 500) event.target.blur();
  filter();
};
$("threshold").onpointerup = (event) => setTimeout(() => event.target.blur());
$("download").onclick = download;
$("load").onclick = () => $("file").click();
$("file").onchange = () => loadTable($("file").files[0]).then(() => { $("file").value = ""; });
$("alert").lastChild.onclick = () => warn("");
window.addEventListener("beforeunload", (event) => (backend.isUnsaved || pending.size) && event.preventDefault());

document.title = `${run.run}: screening report`;
$("notice").textContent = `${run.notice} It reports devices from probability ${run.threshold.toFixed(2)}.`;
takeBags(run.bags);
backend.kept().then((reviews) => {
  takeReviews(reviews);
  restore();
  backend.follow(update);
});
