// The link graph.

const MOST_NODES = 250, MOST_DEAD_NODES = 40, MOST_LINES = 1500, WIDTH = 1230, HEIGHT = 600;

/** The best-linked note's neighbourhood, then the next one's, until the picture is full. */
function chooseNodes() {
  const create = (name, note) => ({ name, note, near: new Set(), degree: 0, x: 0.5, y: 0.5, dx: 0.5, dy: 0.5 });
  const nodes = data.notes.map((note) => create(baseName(note.path).replace(/\.md$/, ""), note));
  const join = (a, b) => { a.near.add(b); b.near.add(a); };
  data.edges.forEach(([from, to]) => join(nodes[from], nodes[to]));
  const dead = [...Map.groupBy(data.dead.filter((link) => byPath.has(link.from)), (link) => link.target)]
    .sort((a, b) => b[1].length - a[1].length).slice(0, MOST_DEAD_NODES).map(([name, links]) => {
      const node = create(name, null);
      links.forEach((link) => join(node, nodes[byPath.get(link.from).at]));
      return node;
    });
  const byLinks = (some) => [...some].sort((a, b) => b.near.size - a.near.size);
  const chosen = new Set(dead.flatMap((node) => [node, byLinks(node.near)[0]]));
  for (const hub of byLinks(nodes).filter((node) => node.near.size)) {
    if (chosen.size >= MOST_NODES) break;
    const neighbours = byLinks(hub.near).filter((node) => node.note).slice(0, 12);
    [hub, ...neighbours].forEach((node) => chosen.size < MOST_NODES && chosen.add(node));
  }
  return byLinks(chosen);
}

/** Nodes repel, links pull, and the result is stretched to the frame. The same graph gives the same picture. */
function arrange(nodes, links) {
  nodes.forEach((node, at) => {
    [node.x, node.y] = [Math.cos, Math.sin].map((axis) => Math.sqrt(at) * 30 * axis(at * 2.4));
  });
  links.flat().forEach((node) => node.degree++);
  for (let heat = 40; heat > 0.5; heat *= 0.97) {
    for (const a of nodes) {
      [a.dx, a.dy] = [-a.x * 0.03, -a.y * 0.09];
      for (const b of nodes) {
        const push = 500 / ((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + 1);
        a.dx += (a.x - b.x) * push;
        a.dy += (a.y - b.y) * push;
      }
    }
    for (const [a, b] of links) {
      const pull = 0.3 / Math.min(a.degree, b.degree), [x, y] = [(b.x - a.x) * pull, (b.y - a.y) * pull];
      [a.dx, a.dy, b.dx, b.dy] = [a.dx + x, a.dy + y, b.dx - x, b.dy - y];
    }
    for (const node of nodes) {
      const step = Math.min(1, heat / Math.hypot(node.dx, node.dy));
      node.x += node.dx * step;
      node.y += node.dy * step;
    }
  }
  const fill = Math.min(1, 0.3 + nodes.length / 30);
  for (const [axis, size, margin] of [["x", WIDTH, 90], ["y", HEIGHT, 36]]) {
    const values = nodes.map((node) => node[axis]), [low, high] = [Math.min(...values), Math.max(...values)];
    nodes.forEach((node) => (node[axis] = size / 2 + ((node[axis] - (low + high) / 2) / (high - low || 1)) * (size - 2 * margin) * fill));
  }
}

function graph(nodes) {
  const places = new Map(nodes.map((node, at) => [node, at]));
  const links = nodes.flatMap((a) => [...a.near].filter((b) => places.get(b) > places.get(a)).map((b) => [a, b]));
  // Links between well-linked notes say least, so they are the first to go.
  const weight = ([a, b]) => (a.note && b.note ? Math.min(a.near.size, b.near.size) : 0);
  const drawn = links.sort((a, b) => weight(a) - weight(b)).slice(0, MOST_LINES), labelled = [];
  arrange(nodes, drawn);
  const lines = drawn.map(([a, b]) => h(`line.${a.note && b.note ? "" : "dead"}`, { x1: a.x, y1: a.y, x2: b.x, y2: b.y }));
  const light = (centre) => {
    svg.classList.toggle("focused", !!centre);
    dots.forEach((dot, at) => dot.classList.toggle("lit", nodes[at] === centre || !!centre?.near.has(nodes[at])));
    dots.forEach((dot, at) => dot.classList.toggle("centre", nodes[at] === centre));
    lines.forEach((line, at) => line.classList.toggle("lit", drawn[at].includes(centre)));
  };
  const dots = nodes.map((node) => {
    const radius = 3.5 + 9 * Math.sqrt(node.near.size / Math.max(20, nodes[0].near.size)), name = node.name.length > 28 ? `${node.name.slice(0, 27)}…` : node.name;
    const box = { x: node.x, y: node.y - radius - 5, half: new Blob([name]).size * 3.2 + 6 };
    const covers = (other) => other !== node && Math.abs(other.x - box.x) < box.half && Math.abs(other.y - box.y + 4) < 8;
    const fits = (labelled.length < 8 || !nodes.some(covers)) && labelled.every((other) => Math.abs(other.x - box.x) > other.half + box.half || Math.abs(other.y - box.y) > (nodes.length > 80 ? 30 : 15));
    if (fits) labelled.push(box);
    const [on, off] = [() => light(node), () => light()], path = (node.note ?? [...node.near][0].note).path;
    return h(`svg:a.${node.note ? kindOf(node.note.actor) : "dead"}`,
      { href: address("notes", path), onmouseenter: on, onfocus: on, onmouseleave: off, onblur: off },
      h("title", node.note ? path.slice(1) : `Dead link to ${node.name}`), h("circle", { cx: node.x, cy: node.y, r: radius }),
      h(`text.${fits ? "" : "crowded"}`, { x: box.x, y: box.y }, name));
  });
  const svg = h("svg.graph", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, style: `--faded: ${drawn.length > 400 ? 0.35 : 0.8}` }, lines,
    dots.toSorted((a, b) => !a.querySelector(".crowded") - !b.querySelector(".crowded")));
  const linked = new Set(data.edges.flat()).size, shown = nodes.filter((node) => node.note).length;
  const isPart = shown < linked || drawn.length < links.length;
  return [svg, isPart && omitted(`Drawn: ${number(shown)} of ${count(linked, "linked note")}, around those with most links, and ${count(drawn.length, "link")}.`)];
}

function linksView() {
  const { totals, dead, orphans } = data, nodes = chooseNodes(), key = legend();
  key.append(h("span.who.missing", "dead link"));
  const deadRow = ({ from, line, target, likely }) => h(".entry",
    h("span.grow", h("span.dead.path", target), likely.length && h("small", " perhaps ", noteLink(likely[0]))), h("small", noteLink(from), `:${line}`));
  return [heading("Links", `${count(totals.links, "link")} between notes, coloured by who last changed each note. Point at a note to see its neighbours.`),
    card("The graph", key, nodes.length ? graph(nodes) : empty("No note links to another."),
      totals.cut > 0 && omitted(`Not all links were read in ${count(totals.cut, "note")}, which the links command names.`)),
    h(".columns.even",
      card(count(totals.dead, "dead link"), null, dead.length ? paged(dead, 25, deadRow) : empty("Every link leads to a note."),
        totals.dead > dead.length && omitted(`Only the first ${number(dead.length)} are listed.`)),
      card(`${count(totals.orphans, "note")} that nothing links to`, null,
        orphans.length ? paged(orphans, 25, (at) => h(".entry", noteLink(data.notes[at].path))) : empty("Every note can be reached.")))];
}
