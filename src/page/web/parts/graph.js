// The drawing of the links between notes.

import { h } from "../core/dom.js";
import { baseName } from "../core/format.js";
import { address } from "../core/router.js";

const GRAPH = { height: 560, mostLines: 1500, longestName: 28 };
const layouts = new WeakMap();

export function linkGraph(drawing, roomAcross) {
  if (!layouts.has(drawing)) layouts.set(drawing, layOut(drawing, roomAcross));
  const { nodes, links, width } = layouts.get(drawing);
  const labelled = nodes.filter((node) => node.isLabelled);
  const highlight = (centre) => (event) => {
    const svg = event.currentTarget.ownerSVGElement;
    svg.classList.toggle("focused", !!centre);
    const isNear = (node) => node === centre || centre?.neighbours.has(node);
    const isLit = [...links.map((link) => link.includes(centre)), ...[...nodes, ...labelled].map(isNear)];
    for (const [at, shape] of [...svg.children].entries()) shape.classList.toggle("lit", !!isLit[at]);
  };
  const line = ([a, b]) => h(`line.${a.note && b.note ? "" : "dead"}`, { x1: a.x, y1: a.y, x2: b.x, y2: b.y });
  const label = (node) => h(`text.${node.note ? "" : "dead"}`, { x: node.x, y: node.y - node.radius - 5 }, node.name);
  const dot = (node) => {
    const { id, path } = node.note ?? [...node.neighbours][0]?.note ?? {};
    const [on, off] = [highlight(node), highlight()];
    return h(
      `svg:a.${node.note ? "" : "dead"}`,
      { href: address("notes", id), onmouseenter: on, onfocus: on, onmouseleave: off, onblur: off },
      h("title", node.note ? path.slice(1) : `Dead link to ${node.missing}`),
      h("circle", { cx: node.x, cy: node.y, r: node.radius }),
      !node.isLabelled && label(node),
    );
  };
  return h(
    `svg.graph.${links.length > 400 ? "dense" : ""}`,
    { viewBox: `0 0 ${width} ${GRAPH.height}` },
    links.map(line),
    nodes.map(dot),
    labelled.map(label),
  );
}

function layOut(drawing, width) {
  const nodes = drawing.nodes.map((node) => {
    const name = node.missing ?? baseName(node.note.path).replace(/\.md$/, "");
    const radius = 3.5 + 9 * Math.sqrt(node.links / Math.max(20, drawing.nodes[0].links));
    const short = name.length > GRAPH.longestName ? `${name.slice(0, GRAPH.longestName - 1)}…` : name;
    return { ...node, name: short, radius, neighbours: new Set() };
  });
  // Links between well-linked notes say least, so they are the first to go.
  const weight = ([a, b]) => (a.note && b.note ? Math.min(a.links, b.links) : 0);
  const all = nodes.flatMap((node) => node.near.map((at) => [node, nodes[at]]));
  const links = all.sort((a, b) => weight(a) - weight(b)).slice(0, GRAPH.mostLines);
  for (const [a, b] of links) {
    a.neighbours.add(b);
    b.neighbours.add(a);
  }
  settle(nodes, links);
  stretch(nodes, width);
  chooseLabels(nodes);
  return { nodes, links, width };
}

/** Nodes repel and links pull. The same graph gives the same picture. */
function settle(nodes, links) {
  for (const [at, node] of nodes.entries()) {
    [node.x, node.y] = [Math.cos, Math.sin].map((axis) => Math.sqrt(at) * 30 * axis(at * 2.4));
  }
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
      const pull = 0.3 / Math.min(a.neighbours.size, b.neighbours.size);
      const [x, y] = [(b.x - a.x) * pull, (b.y - a.y) * pull];
      [a.dx, a.dy, b.dx, b.dy] = [a.dx + x, a.dy + y, b.dx - x, b.dy - y];
    }
    for (const node of nodes) {
      const step = Math.min(1, heat / Math.hypot(node.dx, node.dy));
      node.x += node.dx * step;
      node.y += node.dy * step;
    }
  }
}

function stretch(nodes, width) {
  const fill = Math.min(1, 0.3 + nodes.length / 30);
  for (const [axis, size, margin] of [
    ["x", width, Math.min(90, width / 8)],
    ["y", GRAPH.height, 36],
  ]) {
    const values = nodes.map((node) => node[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    for (const node of nodes)
      node[axis] = size / 2 + ((node[axis] - (low + high) / 2) / (high - low || 1)) * (size - 2 * margin) * fill;
  }
}

/** Labels the best-linked nodes first, where that covers no other label. */
function chooseLabels(nodes) {
  const boxes = [];
  const spacing = nodes.length > 80 ? 30 : 15;
  for (const node of nodes) {
    const box = { x: node.x, y: node.y - node.radius - 5, half: new Blob([node.name]).size * 3.2 + 6 };
    const covers = (other) =>
      other !== node && Math.abs(other.x - box.x) < box.half && Math.abs(other.y - box.y + 4) < 8;
    const overlaps = (other) =>
      Math.abs(other.x - box.x) < other.half + box.half && Math.abs(other.y - box.y) < spacing;
    node.isLabelled = (boxes.length < 8 || !nodes.some(covers)) && !boxes.some(overlaps);
    if (node.isLabelled) boxes.push(box);
  }
}
