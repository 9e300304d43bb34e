// A treemap of the bytes in a folder.

import { h } from "../core/dom.js";
import { baseName, bytes, count, sum } from "../core/format.js";
import { address, go } from "../core/router.js";

const SMALLEST_TILE_PIXELS = 1500;

/** `inside` gives what is directly in a folder, largest first. The tiles stretch with the page. */
export function treemap(folder, inside, width, height, parentHue) {
  const isNested = parentHue !== undefined;
  const items = inside(folder.path).filter((item) => (item.size / folder.size) * width * height > SMALLEST_TILE_PIXELS);
  const rest = folder.size - sum(items, (item) => item.size);
  const tile = ({ item, x, y, across, down }, at) => {
    const isFolder = item.path && !item.id;
    const hue = parentHue ?? (isFolder ? (195 + at * 67) % 360 : 275);
    const opens = isFolder && !isNested && across > 90 && down > 70;
    const name = item.path ? baseName(item.path) : "smaller notes";
    const title = `${item.path?.slice(1) ?? name}, ${bytes(item.size)}${isFolder ? ` in ${count(item.notes, "note")}` : ""}`;
    const label = across > 36 &&
      down > 22 && [h("span", name), (opens ? across > 140 : down > 42) && h("small", bytes(item.size))];
    const named = { title, tabindex: isNested && -1 };
    const face = isFolder
      ? h("button.face", { type: "button", onclick: () => go(address("size"), { folder: item.path }), ...named }, label)
      : h(item.id ? "a.face" : "span.face", item.id ? { href: address("notes", item.id), ...named } : { title }, label);
    const box = { left: x / width, top: y / height, width: across / width, height: down / height };
    const style = `${Object.entries(box)
      .map(([side, share]) => `${side}: ${share * 100}%`)
      .join("; ")}; --hue: ${hue}`;
    return h(
      `.tile.${opens ? "opens" : ""}`,
      { style },
      face,
      opens && treemap(item, inside, across - 8, down - 28, hue),
    );
  };
  const tiles = squarify(rest > 0 ? [...items, { size: rest }] : items, width, height);
  return h(".treemap", { style: !isNested && `height: ${height}px` }, tiles.map(tile));
}

/** Each row along the shorter side grows while that makes its worst tile squarer. */
function squarify(items, width, height) {
  const scale = (width * height) / sum(items, (item) => item.size);
  const tiles = [];
  let [x, y] = [0, 0];
  while (tiles.length < items.length) {
    const isUpright = width - x > height - y;
    const thicknessOf = (row) => (sum(row, (item) => item.size) * scale) / (isUpright ? height - y : width - x);
    const worst = (row) => {
      const square = thicknessOf(row) ** 2 / scale;
      return Math.max(...row.map(({ size }) => Math.max(square / size, size / square)));
    };
    const row = [items[tiles.length]];
    for (const next of items.slice(tiles.length + 1)) {
      if (worst([...row, next]) > worst(row)) break;
      row.push(next);
    }
    const thickness = thicknessOf(row);
    let along = 0;
    for (const item of row) {
      const length = (item.size * scale) / thickness;
      tiles.push(
        isUpright
          ? { item, x, y: y + along, across: thickness, down: length }
          : { item, x: x + along, y, across: length, down: thickness },
      );
      along += length;
    }
    if (isUpright) x += thickness;
    else y += thickness;
  }
  return tiles;
}
