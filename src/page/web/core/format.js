// Numbers, sizes, times and paths, in words.

import { h } from "./dom.js";

const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
export const MINUTE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** Enough of a long id, such as a UUID, to tell it from others. */
export const shortId = (id) => (id.length > 24 ? id.slice(0, 8) : id);
export const baseName = (path) => path.slice(folderOf(path).length);
export const folderOf = (path) => path.slice(0, path.lastIndexOf("/", path.length - 2) + 1);

export function bytes(n) {
  const unit = Math.min(3, Math.floor(Math.log10(n || 1) / 3));
  return `${number(Number((n / 1000 ** unit).toPrecision(3)))} ${["B", "kB", "MB", "GB"][unit]}`;
}

export function when(time, format = DAY) {
  const date = new Date(time);
  return time && h("time", { datetime: time, title: time }, Number.isNaN(date.getTime()) ? time : format.format(date));
}

/** Joins the parts that there are. */
export const dotted = (...parts) => parts.filter(Boolean).flatMap((part, at) => [at > 0 && " · ", part]);
