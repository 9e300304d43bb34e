// Where the bytes are: the injected context against its budget, and a treemap of the store.

function meters() {
  const { lines, bytes: size, budget, left_out, first_left_out } = data.context;
  const meter = (name, used, limit, show) => h(`.meter.${used > limit ? "over" : ""}`,
    h("p", h("span", name), h("span", h("strong", show(used)), ` of ${show(limit)}`)),
    h(".track", { role: "meter", "aria-label": name, "aria-valuenow": used, "aria-valuemax": Math.max(used, limit) },
      h("", { style: `width: ${Math.min(100, (100 * used) / limit)}%` })));
  return [meter("Lines", lines, budget.lines, number), meter("Bytes", size, budget.bytes, bytes),
    !byPath.has("/MEMORY.md") && omitted("There is no MEMORY.md, so sessions start without an index. A dream can write one."),
    left_out && omitted(`No session is given the last ${count(left_out, "line")} of MEMORY.md, from line ${first_left_out}.`)];
}

function contextView() {
  const { text, first_left_out } = data.context, index = byPath.get("/MEMORY.md");
  const rest = first_left_out && index?.body?.text.split("\n").slice(first_left_out - 1).join("\n");
  return [heading("Context", "What every session is told before its first message."),
    h(".columns", h("", card("The injected text", h("span.faint", bytes(new Blob([text]).size)), h("pre.injected", text)),
      rest && card("Past the budget", null, h("pre.injected.faint", rest))),
    h("", card("The index and its budget", index && noteLink(index.path), meters())))];
}

/** What is directly inside `folder`, largest first, with the smallest rolled into one. */
function contents(notes, folder, most) {
  const inside = Map.groupBy(notes, (note) => note.path.slice(0, note.path.indexOf("/", folder.length) + 1 || undefined));
  const items = [...inside].map(([path, notes]) => ({ path, notes, size: sum(notes, (note) => note.size) }))
    .filter((item) => item.size).sort((a, b) => b.size - a.size);
  const rest = items.splice(most);
  return rest.length ? [...items, { rest: rest.length, size: sum(rest, (item) => item.size) }] : items;
}

/** Squarified layout: each row along the shorter side grows while its worst tile gets squarer. */
function squarify(items, width, height) {
  const scale = (width * height) / sum(items, (item) => item.size), tiles = [];
  let [x, y] = [0, 0];
  while (tiles.length < items.length) {
    const upright = width - x > height - y, side = upright ? height - y : width - x;
    const thickness = (row) => (sum(row, (item) => item.size) * scale) / side;
    const worst = (row) => {
      const square = thickness(row) ** 2 / scale;
      return Math.max(...row.map(({ size }) => Math.max(square / size, size / square)));
    };
    const row = [items[tiles.length]];
    for (const next of items.slice(tiles.length + 1)) {
      if (worst([...row, next]) > worst(row)) break;
      row.push(next);
    }
    const across = thickness(row);
    let along = 0;
    for (const item of row) {
      const length = (item.size * scale) / across;
      tiles.push([item, ...(upright ? [x, y + along, across, length] : [x + along, y, length, across])]);
      along += length;
    }
    if (upright) x += across; else y += across;
  }
  return tiles;
}

/** `width` and `height` are the expected size in pixels; the tiles stretch with the page. */
function treemap(notes, folder, width, height, hue) {
  const nested = hue != null, items = contents(notes, folder, Math.min(300, Math.ceil((width * height) / 900)));
  const tile = ([{ path, notes, size, rest }, x, y, w, tall], at) => {
    const isFolder = path?.endsWith("/"), own = hue ?? (isFolder ? (195 + at * 67) % 360 : 275);
    const name = rest ? `${number(rest)} more` : path.slice(folder.length), opens = isFolder && !nested && w > 90 && tall > 70;
    const box = `left: ${(100 * x) / width}%; top: ${(100 * y) / height}%; width: ${(100 * w) / width}%; height: ${(100 * tall) / height}%`;
    const title = `${path?.slice(1) ?? name}, ${bytes(size)}${isFolder ? ` in ${count(notes.length, "note")}` : ""}`;
    const href = rest ? nested && address("size", folder) : address(isFolder ? "size" : "notes", path);
    return h(`.tile.${opens ? "opens" : ""}`, { style: `${box}; --hue: ${own}` },
      h("a", { href, title, "aria-label": title, tabindex: nested && -1 }, w > 36 && tall > 22 && [h("span", name), (opens ? w > 140 : tall > 42) && h("small", bytes(size))]),
      opens && treemap(notes, path, w - 8, tall - 28, own));
  };
  if (!items.length) return empty("There is nothing to measure yet.");
  return h(".treemap", { style: !nested && `height: ${height}px` }, squarify(items, width, height).map(tile));
}

function sizeView(folder = "/") {
  const notes = data.notes.filter((note) => note.path.startsWith(folder));
  const crumbs = folder.split("/").slice(0, -1).map((name, at, names) =>
    [at && " / ", h("a", { href: address("size", `${names.slice(0, at + 1).join("/")}/`) }, name || data.name)]);
  const row = (note) => h(".entry", h("span.grow", noteLink(note.path)), who(note.actor), h("span.amount", bytes(note.size)));
  return [heading("Size", "Where the bytes are. Open a folder to look inside it."),
    card(crumbs, h("span.faint", `${bytes(sum(notes, (note) => note.size))} in ${count(notes.length, "note")}`),
      treemap(notes, folder, Math.min(innerWidth, 1320) - 90, 520)),
    card("Largest notes", null, paged(notes.toSorted((a, b) => b.size - a.size), 10, row))];
}
