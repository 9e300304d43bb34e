// The overview, the frame around every view, and the keyboard.

function overview() {
  const { totals, dreams, changes } = data, open = dreams.shown.filter((dream) => dream.state === "open");
  const stat = (view, value, label, alert) => h(`a.stat.${alert ? "alert" : ""}`, { href: `#${view}` }, h("strong", value), label);
  const plural = (n, noun) => [number(n), n === 1 ? noun : `${noun}s`];
  const all = (view, text) => h("a", { href: `#${view}` }, `${text} →`);
  const recent = (most) => card("Latest changes", all("changes", "All changes"),
    changes.commits.slice(0, most).map((commit) => h("a.entry", { href: address("changes", commit.position) },
      who(commit.actor), h("span.grow", headline(commit)), when(commit.time))),
    !changes.commits.length && empty("Nothing has been written yet."));
  return [heading(`What ${data.name} remembers`, data.description),
    h(".stats", stat("notes", ...plural(totals.notes, "note")), stat("size", bytes(totals.bytes), "of text"),
      stat("links", ...plural(totals.links, "link")), stat("links", ...plural(totals.dead, "dead link"), totals.dead),
      stat("dreams", ...plural(open.length, "open proposal"))),
    h(".columns",
      h("", open.length ? card("A dream proposes", h("a", { href: "#dreams" }, `${dreamFacts(open[0])} →`), dreamBody(open[0], 3)) : recent(14)),
      h("", card("Injected index", all("context", "Context"), meters()),
        card("Where the bytes are", all("size", "Size"), treemap(data.notes, "/", 400, 215)), open.length && recent(4)))];
}

/** Says what a large store's report leaves out. */
function limits() {
  const { notes, totals } = data, full = notes.filter((note) => note.body).length;
  const unlisted = totals.notes > notes.length ? ` The oldest ${number(totals.notes - notes.length)} are not listed, measured or drawn.` : "";
  return full < totals.notes && omitted(`This page holds the text of ${number(full)} of ${count(totals.notes, "note")}, ` +
    `the index and the newest first; the others are found by name only. Raise --text-mb for more.${unlisted}`);
}

const views = new Map([["overview", overview], ["notes", notesView], ["changes", changesView], ["dreams", dreamsView],
  ["context", contextView], ["size", sizeView], ["links", linksView]]);
const tabs = [...views.keys()].map((name) => h("a", { href: `#${name}` }, name[0].toUpperCase() + name.slice(1)));
const main = document.querySelector("main");

function route() {
  const [asked, subject] = location.hash.slice(1).split("/"), name = views.has(asked) ? asked : "overview";
  tabs.forEach((tab) => (tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null));
  main.replaceChildren(h("", views.get(name)(subject ? decodeURIComponent(subject) : undefined),
    ["overview", "notes", "size"].includes(name) && limits(),
    h("p.colophon", `Position ${number(data.position)}, `, when(data.made, MINUTE), " · Keys: 1–7 views, / search, j and k notes, t theme")));
  main.querySelector(".list [aria-current]")?.scrollIntoView({ block: "center" });
  scrollTo(0, 0);
  (main.querySelector(".chosen > summary") ?? main).focus({ preventScroll: !main.querySelector(".chosen") });
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

function search() {
  if (!main.querySelector("input[type=search]")) {
    history.pushState(null, "", "#notes");
    route();
  }
  main.querySelector("input[type=search]")?.select();
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape") return main.focus({ preventScroll: true });
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  const keys = { "/": search, j: () => stepNote(1), k: () => stepNote(-1), t: switchTheme };
  const action = /^[1-7]$/.test(event.key) ? () => tabs[event.key - 1].click() : keys[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", route);

document.title = `${data.name} · dreamstore`;
document.querySelector("header").append(h("a.brand", { href: "#overview" }, h("i"), "dreamstore", h("span", data.name)),
  h("nav", { "aria-label": "Views" }, tabs), h("button", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, "◐"));
route();
