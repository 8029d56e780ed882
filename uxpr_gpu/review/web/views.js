
// The four views of a bag. Places are (z, y, x) in mm from the corner of its scan.
const canvases = [...$("views").children], solid = canvases[1];
// As in the stored picture: the axis that a view looks along, those across and down it, and its place there.
const PLANES = new Map([
  [canvases[0], { along: 1, across: 2, down: 0, sign: -1, panel: [0, 0] }],
  [canvases[2], { along: 0, across: 2, down: 1, sign: 1, panel: [0, 1] }],
  [canvases[3], { along: 2, across: 0, down: 1, sign: 1, panel: [1, 1] }],
]);
const look = { metal: false, plain: false, zoomed: false, through: false, turn: 0.55, tilt: 0.75 };
const scratch = element("canvas");

const inMm = (box) => box.map((end) => end.map((voxel, a) => voxel * bag.details.spacing[a]));
const scanSides = () => inMm([bag.details.shape])[0];
const voxelBounds = ({ shape, corner, spacing }) => [corner, AXES.map((a) => corner[a] + shape[a] * spacing[a])];

function greys() {
  const [low, high] = look.metal ? run.drawing.metal : [0, 200];
  return Uint32Array.from({ length: 256 }, (_, level) =>
    0xff000000 + 0x010101 * Math.round(255 * (1 - clamp((level - low) / (high - low), 0, 1))));
}

function toImage(width, height, levelAt) {
  const image = new ImageData(width, height), pixels = new Uint32Array(image.data.buffer), grey = greys();
  for (let v = 0, i = 0; v < height; v++) for (let u = 0; u < width; u++) pixels[i++] = grey[levelAt(u, v)];
  Object.assign(scratch, { width, height }).getContext("2d").putImageData(image, 0, 0);
  return scratch;
}

// Between places and a flat view's pixels.
function frameOf(canvas) {
  const { across, down, sign } = PLANES.get(canvas), [low, high] = bag.frame, middle = middleOf(bag.frame);
  const size = [canvas.clientWidth, canvas.clientHeight];
  const scale = Math.min(size[0] / (high[across] - low[across]), size[1] / (high[down] - low[down])) * 0.96;
  return {
    scale,
    toPixels: (place) => [
      size[0] / 2 + scale * (place[across] - middle[across]),
      size[1] / 2 + sign * scale * (place[down] - middle[down]),
    ],
    toPlace: ([x, y]) => Object.assign([...bag.cursor], {
      [across]: middle[across] + (x - size[0] / 2) / scale,
      [down]: middle[down] + sign * (y - size[1] / 2) / scale,
    }),
  };
}

function rectangleOf(box, { toPixels }) {
  const [[x0, y0], [x1, y1]] = box.map(toPixels);
  return [x0, Math.min(y0, y1), x1 - x0, Math.abs(y1 - y0)];
}

function paintPlane(context, plane, frame) {
  const { along, across, down, sign } = plane, { details, voxels } = bag;
  let image, bounds = [[0, 0, 0], scanSides()], isTransposed = false;
  if (voxels && !look.through) {
    const { shape, corner, spacing, levels } = voxels, strides = [shape[1] * shape[2], shape[2], 1];
    const slice = Math.floor((bag.cursor[along] - corner[along]) / spacing[along]);
    const first = clamp(slice, 0, shape[along] - 1) * strides[along];
    image = toImage(shape[across], shape[down], (u, v) => levels[first + u * strides[across] + v * strides[down]]);
    bounds = voxelBounds(voxels);
  } else if (voxels || look.plain) {
    [image, isTransposed] = [details.projections[along], across < down];
  } else {
    const { panel, margin } = run.drawing, sides = bounds[1], perMm = (panel - 2 * margin) / Math.max(...sides);
    const [width, height] = [across, down].map((a) => sides[a] * perMm);
    const corner = [width, height].map((side, i) => plane.panel[i] * panel + (panel - side) / 2);
    context.drawImage(details.picture, ...corner, width, height, ...rectangleOf(bounds, frame));
    return;
  }
  const [x, y, width, height] = rectangleOf(bounds, frame);
  context.save();
  context.transform(width, 0, 0, sign * height, x, sign < 0 ? y + height : y);
  if (isTransposed) context.transform(0, 1, 1, 0, 0, 0);
  context.drawImage(image, 0, 0, 1, 1);
  context.restore();
}

const colourOf = (item, index) => item.mark?.electrical || item.isDraft || (item.candidate?.isReported && !item.mark)
  ? `rgb(${run.drawing.colours[index % run.drawing.colours.length]})` : "#6b7280";

function strokeAs(context, item, index) {
  context.strokeStyle = context.fillStyle = colourOf(item, index);
  context.lineWidth = index === bag.chosen ? 2.5 : 1;
  context.setLineDash(item.mark || item.candidate?.isReported ? [] : [4, 3]);
}

// A report that an earlier release wrote has none.
const hidingPlaces = () => bag.details.hidingPlaces ?? [];

function strokeAsHidingPlace(context) {
  context.strokeStyle = context.fillStyle = "#c62828";
  context.lineWidth = 2;
  context.setLineDash([8, 3]);
}

// A number goes beside its box, where it covers least of the others.
function drawNumber(context, number, [x, y, width, height], taken) {
  const covered = ([left, top]) => taken.reduce((sum, [u, v, w, h]) => sum +
    Math.max(0, Math.min(left + 14, u + w) - Math.max(left, u)) * Math.max(0, Math.min(top + 14, v + h) - Math.max(top, v)), 0);
  const spots = [[x, y - 15], [x + width - 14, y - 15], [x, y + height + 1], [x + width - 14, y + height + 1],
    [x - 15, y], [x + width + 1, y], [x - 15, y + height - 14], [x + width + 1, y + height - 14]];
  const spot = spots.find((each) => !covered(each));
  if (!spot) return;
  taken.push([...spot, 14, 14]);
  context.fillRect(...spot, 14, 14);
  context.fillStyle = "white";
  context.fillText(number, spot[0] + 7 - context.measureText(number).width / 2, spot[1] + 11);
}

function drawPlane(canvas, context) {
  const plane = PLANES.get(canvas), frame = frameOf(canvas), isSlice = bag.voxels && !look.through;
  paintPlane(context, plane, frame);
  if (!look.plain) {
    const depth = bag.cursor[plane.along];
    const cut = bag.items.map((item, i) => [item, i, inMm(i === bag.chosen && bag.dragged || item.box)])
      .filter(([, , [low, high]]) => !isSlice || (low[plane.along] <= depth && depth <= high[plane.along]));
    const rectangles = cut.map(([, , box]) => rectangleOf(box, frame)), taken = [...rectangles];
    cut.forEach(([item, index], i) => {
      strokeAs(context, item, index);
      context.strokeRect(...rectangles[i]);
      drawNumber(context, index + 1, rectangles[i], taken);
    });
    for (const [x, y, width, height] of hidingPlaces().map((box) => rectangleOf(inMm(box), frame))) {
      strokeAsHidingPlace(context);
      context.strokeRect(x, y, width, height);
      context.fillText("Hiding place", x + 3, y < 26 ? y + height + 12 : y - 4);
    }
  }
  context.fillStyle = "#444";
  if (bag.voxels && !look.plain) {
    const [x, y] = frame.toPixels(bag.cursor);
    for (const side of [-14, 6]) context.fillRect(x + side, y, 8, 1), context.fillRect(x, y + side, 1, 8);
  }
  context.fillText(`${isSlice ? "Slice across" : "Along"} ${"zyx"[plane.along]}`, 4, 12);
  const barMm = frame.scale > 1.5 ? 10 : 50, bottom = canvas.clientHeight - 6;
  context.fillRect(4, bottom, barMm * frame.scale, 2);
  context.fillText(`${barMm} mm`, 8 + barMm * frame.scale, bottom + 3);
}

// The densest voxel along each ray, and where it lies. It is kept until the view changes.
function projection() {
  const { voxels, frame } = bag, key = `${[look.turn, look.tilt, frame]}`;
  if (voxels.projected?.key === key) return voxels.projected;
  const { shape, corner, spacing, levels } = voxels, middle = middleOf(frame);
  const [st, ct, sp, cp] = [Math.sin(look.turn), Math.cos(look.turn), Math.sin(look.tilt), Math.cos(look.tilt)];
  const pixelMm = 1.15 * Math.max(...spacing), widthMm = 0.85 * Math.hypot(...AXES.map((a) => frame[1][a] - frame[0][a]));
  const side = Math.ceil(widthMm / pixelMm), rows = [[st, 0, ct], [-sp * ct, cp, sp * st]];
  const toUnit = (place) => rows.map((row) => 0.5 + AXES.reduce((sum, a) => sum + row[a] * (place[a] - middle[a]), 0) / (side * pixelMm));
  const [u0, v0] = toUnit(AXES.map((a) => corner[a] + spacing[a] / 2)).map((unit) => unit * side);
  const [du, dv] = rows.map((row) => AXES.map((a) => row[a] * spacing[a] / pixelMm));
  const [low, high] = frame.map((end) => AXES.map((a) => clamp(Math.round((end[a] - corner[a]) / spacing[a]), 0, shape[a])));
  const densest = new Uint8Array(side * side), where = new Int32Array(side * side);
  for (let z = low[0]; z < high[0]; z++) for (let y = low[1]; y < high[1]; y++) {
    const u = u0 + z * du[0] + y * du[1], v = v0 + z * dv[0] + y * dv[1], row = (z * shape[1] + y) * shape[2];
    for (let x = low[2]; x < high[2]; x++) {
      const level = levels[row + x];
      if (level < 32) continue;
      const column = (u + x * du[2]) | 0, at = ((v + x * dv[2]) | 0) * side + column;
      if (level > densest[at] && column >= 0 && column < side) densest[at] = level, where[at] = row + x;
    }
  }
  return voxels.projected = { key, side, densest, where, toUnit };
}

function drawSolid(context) {
  const size = Math.min(solid.clientWidth, solid.clientHeight), { panel } = run.drawing;
  const corner = [(solid.clientWidth - size) / 2, (solid.clientHeight - size) / 2];
  if (!bag.voxels) {
    if (!backend.voxels && !look.plain) context.drawImage(bag.details.picture, panel, 0, panel, panel, ...corner, size, size);
    return;
  }
  const { side, densest, toUnit } = projection();
  context.drawImage(toImage(side, side, (u, v) => densest[v * side + u]), ...corner, size, size);
  if (look.plain) return;
  [...bag.items.map((item) => item.box), ...hidingPlaces()].map(inMm).forEach((box, index) => {
    const at = (bits) => toUnit(AXES.map((a) => box[bits >> a & 1][a])).map((unit, i) => corner[i] + unit * size);
    if (bag.items[index]) strokeAs(context, bag.items[index], index);
    else strokeAsHidingPlace(context);
    context.beginPath();
    for (let bits = 0; bits < 8; bits++) for (const a of AXES) {
      if (!(bits >> a & 1)) context.moveTo(...at(bits)), context.lineTo(...at(bits | 1 << a));
    }
    context.stroke();
  });
}

function drawViews() {
  if (bag?.details && !bag.dragged) {
    const box = look.zoomed && bag.items[bag.chosen]?.box, [low, high] = inMm(box || [[0, 0, 0], bag.details.shape]);
    const reach = 0.8 * Math.max(...AXES.map((a) => high[a] - low[a]), 60);
    bag.frame = box ? [-reach, reach].map((way) => middleOf([low, high]).map((mm) => mm + way))
      : bag.voxels ? voxelBounds(bag.voxels) : [low, high];
  }
  for (const canvas of canvases) {
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((side) => side * devicePixelRatio);
    if (!bag?.details || !canvas.width) continue;
    const context = Object.assign(canvas.getContext("2d"), { font: "11px sans-serif", imageSmoothingQuality: "high" });
    context.scale(devicePixelRatio, devicePixelRatio);
    if (canvas === solid) drawSolid(context);
    else drawPlane(canvas, context);
  }
}

function moveCursor(axis, steps) {
  if (!bag?.voxels) return;
  const [low, high] = voxelBounds(bag.voxels);
  bag.cursor[axis] = clamp(bag.cursor[axis] + steps * bag.voxels.spacing[axis], low[axis], high[axis]);
  drawViews();
}

// The edges of the chosen box under the pointer, as [end, axis].
function edgesAt(canvas, pointer) {
  const item = bag.items[bag.chosen];
  if (!item || canvas === solid || look.plain) return [];
  const { along, across, down } = PLANES.get(canvas), frame = frameOf(canvas), place = frame.toPlace(pointer);
  const box = inMm(item.box), near = 5 / frame.scale, axes = bag.voxels && !look.through ? [along, across, down] : [across, down];
  if (axes.some((a) => place[a] < box[0][a] - near || place[a] > box[1][a] + near)) return [];
  return [across, down].map((a) => [Number(place[a] > middleOf(box)[a]), a])
    .filter(([end, a]) => Math.abs(place[a] - box[end][a]) < near);
}

// Where a view shows the whole depth, the densest voxel under the pointer is meant.
function placeAt(canvas, pointer) {
  const { shape, corner, spacing, levels } = bag.voxels, strides = [shape[1] * shape[2], shape[2], 1];
  const placeOf = (index) => AXES.map((a) => corner[a] + (Math.floor(index / strides[a]) % shape[a] + 0.5) * spacing[a]);
  if (canvas === solid) {
    const { side, densest, where } = projection(), sizes = [solid.clientWidth, solid.clientHeight];
    const [u, v] = pointer.map((at, i) => Math.floor(side * (0.5 + (at - sizes[i] / 2) / Math.min(...sizes))));
    return u >= 0 && u < side && densest[v * side + u] ? placeOf(where[v * side + u]) : bag.cursor;
  }
  const place = frameOf(canvas).toPlace(pointer), { along } = PLANES.get(canvas);
  if (!look.through) return place;
  const first = AXES.reduce((sum, a) => a === along ? sum
    : sum + strides[a] * clamp(Math.floor((place[a] - corner[a]) / spacing[a]), 0, shape[a] - 1), 0);
  const ray = Array.from({ length: shape[along] }, (_, i) => first + i * strides[along]);
  return placeOf(ray.reduce((best, index) => levels[index] > levels[best] ? index : best));
}

for (const canvas of canvases) {
  let press = null;
  const pointerOf = (event) => [event.offsetX, event.offsetY];
  canvas.onpointerdown = (event) => {
    if (!bag?.details || event.button) return;
    canvas.setPointerCapture(event.pointerId);
    press = { bag, from: pointerOf(event), edges: edgesAt(canvas, pointerOf(event)), turn: look.turn, tilt: look.tilt };
  };
  canvas.onpointermove = (event) => {
    if (!bag?.details) return;
    const pointer = pointerOf(event);
    if (press?.bag !== bag) {
      canvas.style.cursor = edgesAt(canvas, pointer).length ? "move" : bag.voxels ? "crosshair" : "";
      return;
    }
    const [dx, dy] = pointer.map((at, i) => at - press.from[i]);
    if (!(press.isDrag ||= Math.hypot(dx, dy) > 3)) return;
    if (press.edges.length) {
      const place = frameOf(canvas).toPlace(pointer);
      bag.dragged = press.edges.reduce((box, [end, a]) => withEnd(box, end, a, place[a] / bag.details.spacing[a]), bag.items[bag.chosen].box);
    } else if (canvas === solid) {
      Object.assign(look, { turn: press.turn + dx / 80, tilt: clamp(press.tilt + dy / 80, -1.57, 1.57) });
    } else if (bag.voxels) {
      bag.cursor = placeAt(canvas, pointer);
    }
    drawViews();
  };
  canvas.onpointerup = (event) => {
    const { bag: pressed, isDrag } = press ?? {}, box = bag?.dragged;
    press = null;
    if (!bag || pressed !== bag) return;
    bag.dragged = null;
    if (box) edit({ box });
    else if (!isDrag && bag.voxels) proposeAt(bag.cursor = placeAt(canvas, pointerOf(event)));
  };
  if (canvas !== solid && backend.voxels) {
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      moveCursor(PLANES.get(canvas).along, Math.sign(event.deltaY));
    }, { passive: false });
  }
}
new ResizeObserver(() => drawViews()).observe($("views"));
