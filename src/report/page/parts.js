// The data, and the small pieces that every view is made of. Strings become text, never markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byPath = new Map(data.notes.map((note, at) => [note.path, Object.assign(note, { at })]));

const SVG = new Set(["svg", "g", "line", "circle", "text", "title", "svg:a"]);

/** `h("p.faint", { title }, ...children)`. Empty attributes and children are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", ""))
    : document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const number = (n) => n.toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const address = (view, subject) => `#${view}/${encodeURIComponent(subject)}`;

function bytes(n) {
  const unit = Math.min(3, Math.floor(Math.log10(n || 1) / 3));
  return `${number(Number((n / 1000 ** unit).toPrecision(3)))} ${["B", "kB", "MB", "GB"][unit]}`;
}

const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const MINUTE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
const when = (time, format = DAY) => h("time", { datetime: time, title: time }, format.format(new Date(time)));

const kindOf = (actor) => ({ dream: "dream", session: "session", user: "user" })[actor.split(":")[0]] ?? "host";

function who(actor) {
  const kind = kindOf(actor);
  const name = kind === "dream" ? `dream ${actor.slice(-6)}` : kind === "host" ? actor : actor.slice(kind.length + 1);
  return h(`span.who.${kind}`, { title: actor }, name);
}

const legend = () =>
  h(".legend", Object.entries({ session: "agent", user: "person", dream: "dream", host: "program" }).map(
    ([kind, name]) => h(`span.who.${kind}`, name)));

const noteLink = (path) =>
  byPath.has(path) ? h("a.path", { href: address("notes", path) }, path.slice(1)) : h("span.path", path.slice(1));

const card = (title, aside, ...body) => h("section.card", h(".head", h("h2", title), aside), body);
const heading = (title, lead) => h(".title", h("h1", title), h("p.faint", lead));
const empty = (text) => h("p.empty", text);
const omitted = (text) => h("p.omitted", text);

function quote({ quote, source, said_at, tool_output }) {
  const place = source.type === "event" ? `session ${source.session}, event ${source.event}` : noteLink(source.path);
  return h("figure.quote", h("blockquote", `“${quote}”`),
    h("figcaption", place, said_at && [" · ", when(said_at)], tool_output && h("span.tag.warn", "from a tool’s output")));
}

const cli = (verb, ...words) => [data.command[0], verb, data.command[1], ...words].join(" ");

function command(text) {
  const code = h("code", text);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    target.textContent = await navigator.clipboard?.writeText(text).then(() => "Copied", () => null) ?? "Selected";
  };
  return h(".command", code, h("button", { onclick: copy }, "Copy"));
}

/** Draws `items` a page at a time, so that long lists stay quick. */
function paged(items, size, draw, first = size) {
  const list = h(".paged");
  const show = (from, to) => {
    const drawn = items.slice(from, to).map(draw);
    const more = ({ target }) => {
      target.remove();
      const next = show(to, to + size);
      (next.querySelector("a, summary") ?? next).focus({ preventScroll: true });
    };
    const button = to < items.length && h("button.more", { onclick: more }, `Show more (${number(items.length - to)} left)`);
    list.append(...drawn, button || "");
    return drawn[0];
  };
  show(0, first);
  return list;
}

/** A `<details>` whose content is drawn when it is first opened. */
function folded(selector, summary, draw, open) {
  const details = h(`details${selector}`, { open: open && "" }, h("summary", summary));
  const fill = () => details.open && details.children.length === 1 && details.append(h(".inside", draw()));
  details.addEventListener("toggle", fill);
  fill();
  return details;
}
