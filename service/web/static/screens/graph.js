/** Memory entries and the entities that join them, laid out by springs. */

import { h, styled, svg } from "../dom.js";
import { address } from "../view.js";
import { hint } from "../widgets.js";

/** @typedef {{id: string, kind: string, label: string, type?: string, status?: string}} GraphNode */
/** @typedef {{nodes: GraphNode[], edges: {from: string, to: string, kind: string}[]}} Graph */
/** @typedef {GraphNode & {x: number, y: number}} Placed */

const LEGEND =
  "Dots are accepted entries, dashed dots suggested ones, and grey rings the entities that they mention. " +
  "A red line is a conflict.";
const MOST_ENTRIES = 60;
// Below this the labels are hard to read, so the picture scrolls instead.
const SMALLEST_SCALE = 0.95;
const [ROUNDS, SPRING_LENGTH, LABEL_LENGTH, STRETCH] = [300, 70, 26, 2.4];

/** @param {Graph} graph @param {Set<string>} wanted ids of entries */
export function memoryGraph(graph, wanted) {
  const entries = graph.nodes.filter(({ id, kind }) => kind === "entry" && wanted.has(id));
  const shown = new Set(entries.slice(0, MOST_ENTRIES).map(({ id }) => id));
  for (const { from, to, kind } of graph.edges) if (kind === "mentions" && shown.has(from)) shown.add(to);
  const nodes = graph.nodes
    .filter(({ id }) => shown.has(id))
    .map((node, n) => ({
      ...node,
      x: 40 * Math.sqrt(n) * Math.cos(n * 2.4),
      y: 40 * Math.sqrt(n) * Math.sin(n * 2.4),
    }));
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const edges = graph.edges.flatMap(({ from, to, kind }) => {
    const [a, b] = [byId.get(from), byId.get(to)];
    return a && b ? [{ a, b, kind }] : [];
  });
  settle(nodes, edges);
  for (const node of nodes) node.x *= STRETCH; // labels are wide
  const span = (/** @type {"x" | "y"} */ axis, /** @type {number} */ margin, /** @type {number} */ least) => {
    const places = nodes.map((node) => node[axis]);
    const [low, high] = [Math.min(0, ...places), Math.max(0, ...places)];
    const length = Math.max(high - low + 2 * margin, least);
    return [(low + high - length) / 2, length];
  };
  const [[x, width = 0], [y, height]] = [span("x", 110, 900), span("y", 45, 360)];
  const lines = edges.map(({ a, b, kind }) => svg("line", { class: kind, x1: a.x, y1: a.y, x2: b.x, y2: b.y }));
  const viewBox = `${x} ${y} ${width} ${height}`;
  const picture = svg("svg", { viewBox, role: "group", "aria-label": "Graph" }, lines, nodes.map(dot));
  const scroller = h("div", {}, styled(picture, { "min-width": `${width * SMALLEST_SCALE}px` }));
  requestAnimationFrame(() => (scroller.scrollLeft = (scroller.scrollWidth - scroller.clientWidth) / 2));
  const cut = entries.length > MOST_ENTRIES ? ` These are the newest ${MOST_ENTRIES}: the filter finds others.` : "";
  return h("div", "card graph", scroller, hint(LEGEND + cut));
}

/** @param {Placed} node */
function dot(node) {
  const isEntry = node.kind === "entry";
  const label = node.label.length > LABEL_LENGTH ? `${node.label.slice(0, LABEL_LENGTH - 1)}…` : node.label;
  const href = address("memory", { q: isEntry ? node.id : node.label });
  return svg(
    "a",
    { href, class: `${node.kind} ${node.status ?? ""}`, "data-type": node.type, "data-item": true },
    svg("title", {}, node.status === "suggested" ? `Suggested: ${node.label}` : node.label),
    svg("circle", { cx: node.x, cy: node.y, r: isEntry ? 7 : 5 }),
    svg("text", { x: node.x, y: node.y + 22 }, label),
  );
}

/** All nodes repel each other, edges pull, and the centre holds the loose ones.
 * @param {Placed[]} nodes @param {{a: Placed, b: Placed}[]} edges */
function settle(nodes, edges) {
  for (let round = 0; round < ROUNDS; round++) {
    const heat = 1 - round / ROUNDS;
    /** @param {Placed} a @param {Placed} b @param {(distance: number) => number} force */
    const push = (a, b, force) => {
      const [dx, dy] = [a.x - b.x, a.y - b.y];
      const distance = Math.sqrt(dx * dx + dy * dy) || 1;
      const step = (Math.min(force(distance), 20) * heat) / distance;
      a.x += dx * step;
      a.y += dy * step;
      b.x -= dx * step;
      b.y -= dy * step;
    };
    for (const [number, a] of nodes.entries()) {
      for (const b of nodes.slice(number + 1)) push(a, b, (distance) => 14_000 / distance ** 2);
      a.x *= 1 - 0.03 * heat;
      a.y *= 1 - 0.025 * heat;
    }
    for (const { a, b } of edges) push(a, b, (distance) => (SPRING_LENGTH - distance) * 0.12);
  }
}
