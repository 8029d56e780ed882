
// What reviewers have said of each bag, by its content. A review is never changed, only replaced.
const UNREVIEWED = { verdict: "", marks: [], time: 0 };
const saved = new Map(Object.entries(run.reviews)), pending = new Map(), undone = [];
let saving = Promise.resolve();

const savedReview = (bag) => saved.get(bag.content) ?? UNREVIEWED;
const reviewOf = (bag) => pending.get(bag.content) ?? savedReview(bag);
const acceptedIn = (review) => review.marks.filter((mark) => mark.electrical);

// Returns whether any was newer.
function takeReviews(reviews) {
  const newer = Object.entries(reviews).filter(([content, { time }]) => time > (saved.get(content)?.time ?? 0));
  for (const [content, review] of newer.filter(([content]) => !pending.has(content))) {
    saved.set(content, review);
    for (const changes of undone) changes.isOutdated ||= changes.some(([bag]) => bag.content === content);
  }
  return newer.length > 0;
}

// It shows at once. Saves go out in order, and one that fails is taken back.
function replaceReview(bag, review) {
  pending.set(bag.content, review);
  saving = saving.then(async () => {
    let failure = null;
    try {
      const { warning, ...kept } = await backend.save(bag, { ...review, time: savedReview(bag).time });
      saved.set(bag.content, kept);
      if (warning) warn(warning);
    } catch (error) {
      failure = error;
    }
    if (pending.get(bag.content) === review) pending.delete(bag.content);
    if (failure) {
      warn(`The mark on ${bag.name} was not saved. ${failure.message}`);
      run.version = 0;
      refresh();
    }
  });
}

// Each of `changes` is [bag, review]. One undo takes them all back.
function changeReviews(changes) {
  undone.push(changes.map(([bag]) => [bag, reviewOf(bag)]));
  for (const change of changes) replaceReview(...change);
}

function undo() {
  const changes = undone.pop();
  if (!changes) return;
  if (changes.isOutdated) warn("That bag has since been changed in another window, so nothing was undone.");
  else for (const change of changes) replaceReview(...change);
  goTo(changes[0][0].name);
}

function verdictWords(review) {
  const devices = acceptedIn(review).length;
  if (review.verdict === "complete") return devices ? `✓ ${devices}` : "no device";
  return review.verdict === "yes" ? "device" : review.verdict || (review.marks.length ? "begun" : "");
}

// A bag's candidates, each with the mark that fits it, and then the marks that fit none.
function itemsOf(candidates, review) {
  const items = candidates.map((candidate) => ({ candidate })), left = new Set(review.marks);
  const fit = (mark, { box }) => Math.max(iou(mark.box, box), mark.report ? iou(mark.report, box) : 0);
  const pairs = items.flatMap((item) => review.marks.map((mark) => [fit(mark, item.candidate), item, mark]));
  for (const [overlap, item, mark] of pairs.sort((a, b) => b[0] - a[0])) {
    if (overlap >= (mark.report ? 0.25 : 0.5) && !item.mark && left.delete(mark)) item.mark = mark;
  }
  items.push(...[...left].map((mark) => ({ mark })));
  return items.map((item) => ({ ...item, name: (item.mark ?? item.candidate).name, box: (item.mark ?? item.candidate).box }));
}

// The review with one item marked, or marked anew. A rejected report's class is not known.
function withMark(review, item, electrical, { name, box = item.box } = {}) {
  const isKept = electrical === (item.mark?.electrical ?? true);
  name ??= isKept ? item.name : electrical ? item.candidate?.name ?? "other device" : "other thing";
  const mark = { name, electrical, box, report: item.candidate?.box ?? item.mark?.report ?? null };
  // A mark is known by its box, so no two share one.
  const isReplaced = (each) => [box, item.box].some((own) => `${own}` === `${each.box}`);
  const marks = review.marks.filter((each) => !isReplaced(each)), at = review.marks.findIndex(isReplaced);
  marks.splice(at < 0 ? marks.length : at, 0, mark);
  const isContradicted = electrical && ["unsure", "no device"].includes(verdictWords(review));
  return { verdict: isContradicted ? "" : review.verdict, marks };
}
