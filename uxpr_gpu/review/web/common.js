// The page's scripts share one scope. Text from scans only ever reaches it as text nodes.
"use strict";
const $ = (id) => document.getElementById(id);
const run = JSON.parse($("data").textContent);
const AXES = [0, 1, 2]; // z, y, x. A box is [its lowest voxel, one past its highest].

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function warn(text) {
  $("alert").firstChild.textContent = text;
  $("alert").hidden = !text;
}

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const volumeOf = ([low, high]) => AXES.reduce((all, a) => all * Math.max(0, high[a] - low[a]), 1);
const middleOf = ([low, high]) => AXES.map((a) => (low[a] + high[a]) / 2);

function iou(one, other) {
  const shared = volumeOf([Math.max, Math.min].map((pick, end) =>
    AXES.map((a) => pick(one[end][a], other[end][a]))));
  return shared / (volumeOf(one) + volumeOf(other) - shared);
}

function loadImage(source) {
  return new Promise((resolve, reject) => {
    const image = new Image();
    image.onload = () => resolve(image);
    image.onerror = () => reject(new Error("A picture is damaged."));
    image.src = source;
  });
}
