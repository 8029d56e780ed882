
// Marks as a CSV file that `uxpr evaluate` and `uxpr train` take, and back.
const BOX_COLUMNS = ["start", "stop"].flatMap((end) => [..."zyx"].map((axis) => `${axis}_${end}`));
const FORMULA = /^'*[=+\-@\t\r]/; // As in summary.csv, a leading quote keeps it text.
const ANSWERS = new Map([
  ...["yes", "y", "true", "1"].map((word) => [word, true]),
  ...["no", "n", "false", "0"].map((word) => [word, false]),
]);

function rowsOf(bag) {
  const review = reviewOf(bag), isComplete = review.verdict === "complete";
  const found = bag.devices.length || (bag.caution ? "" : 0);
  const row = (answer, name, ends) => [
    bag.name, answer, bag.score.toFixed(6), found, run.trainedOn, name, ...ends,
    isComplete ? "yes" : "no", bag.content,
  ];
  const rows = review.marks.map((mark) => row(mark.electrical ? "yes" : "no", mark.name, mark.box.flat()));
  if (!review.verdict || (isComplete && acceptedIn(review).length)) return rows;
  return [row(isComplete ? "no" : review.verdict, "", BOX_COLUMNS.map(() => "")), ...rows];
}

async function download() {
  await saving;
  await update().catch(() => {});
  const cell = (value) => `"${FORMULA.test(value) ? "'" : ""}${`${value}`.replaceAll('"', '""')}"`;
  const header = ["scan", "electrical", "score", "devices", "trained_on", "class", ...BOX_COLUMNS, "complete", "scan_digest"];
  const lines = [header.join(), ...[...bags.values()].flatMap(rowsOf).map((row) => row.map(cell).join())];
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" }));
  link.download = "verdicts.csv";
  link.click();
  backend.isUnsaved = false;
}

// Rows by column, under the first line that names both `scan` and `electrical`.
function parseTable(text) {
  for (const separator of ",;\t|") {
    const cells = new RegExp(`(?: *"((?:[^"]|"")*)" *|([^${separator}\\r\\n]*))([${separator}]|\\r\\n?|\\n|$)`, "g");
    const lines = [[]];
    for (const [, quoted, bare, end] of text.matchAll(cells)) {
      lines.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
      if (end !== separator) lines.push([]);
    }
    const names = lines.map((line) => line.map((cell) => cell.trim().toLowerCase()));
    const at = names.findIndex((line) => line.includes("scan") && line.includes("electrical"));
    if (at < 0) continue;
    const asWritten = (cell = "") => cell.startsWith("'") && FORMULA.test(cell) ? cell.slice(1) : cell;
    return lines.slice(at + 1).filter((line) => line.join("").trim())
      .map((line) => Object.fromEntries(names[at].map((name, i) => [name, asWritten(line[i])])));
  }
  throw new Error("It has no columns 'scan' and 'electrical'. Load a review.csv or verdicts.csv.");
}

// A verdict alone leaves the marks that it does not contradict.
function reviewFrom(rows, before) {
  const marks = [], said = new Set();
  let isComplete = true;
  for (const row of rows) {
    const word = (column) => (row[column] ?? "").trim().toLowerCase();
    const electrical = ANSWERS.get(word("electrical") || (BOX_COLUMNS[0] in row && !BOX_COLUMNS.some(word) ? "no" : ""));
    const ends = BOX_COLUMNS.map((column) => Math.round(word(column).replace(",", ".") || NaN));
    const box = [ends.slice(0, 3), ends.slice(3)], hasBox = [...BOX_COLUMNS, "x_min_mm"].some(word);
    if ((electrical === undefined && word("electrical") !== "unsure") || (hasBox && !(volumeOf(box) > 0))) {
      throw new Error(`A row of ${row.scan} has no yes, no or unsure, or no whole box in voxels. Correct it.`);
    }
    isComplete &&= ANSWERS.get(word("complete")) ?? true;
    if (electrical === undefined) said.add("unsure");
    else if (hasBox) marks.push({ name: word("class") || (electrical ? "other device" : "other thing"), electrical, box });
    else if (electrical) said.add("yes");
  }
  const verdict = ["yes", "unsure"].find((word) => said.has(word)) ?? (isComplete ? "complete" : "");
  if (marks.length) return { verdict, marks };
  if (verdict === "yes" && before.verdict === "complete" && acceptedIn(before).length) return before;
  return { verdict, marks: before.marks.filter((mark) => verdict !== "complete" || !mark.electrical) };
}

// A row that gives a scan's content fits only that content.
async function loadTable(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const text = new TextDecoder({ 255: "utf-16le", 254: "utf-16be" }[bytes[0]] ?? "utf-8").decode(bytes);
  const by = (key) => new Map([...bags.values()].map((bag) => [key(bag), bag]));
  const byContent = by((bag) => bag.content), byBareName = by((bag) => bag.name.trim()), rows = new Map();
  let strays = 0;
  try {
    for (const row of parseTable(text)) {
      const named = bags.get(row.name ?? row.scan) ?? byBareName.get(row.scan.trim()), content = row.scan_digest?.trim();
      const bag = !content || named?.content === content ? named : byContent.get(content);
      if (bag) rows.set(bag, [...rows.get(bag) ?? [], row]);
      else strays += 1;
    }
    const replaced = [...rows.keys()].filter((bag) => verdictWords(reviewOf(bag))).length;
    if (rows.size) changeReviews([...rows].map(([bag, own]) => [bag, reviewFrom(own, reviewOf(bag))]));
    warn(`Loaded the marks of ${counted(rows.size, "bag")}, of which ${replaced} had some. Z takes that back.` +
      (strays ? ` ${counted(strays, "row")} fit no scan of this run.` : ""));
  } catch (error) {
    warn(`${file.name}: ${error.message}`);
  }
  refresh();
}
