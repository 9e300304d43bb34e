// Making elements. A string always becomes text, and a character that would not be seen gets a label.

const SVG_TAGS = new Set(["svg", "svg:a", "circle", "line", "path", "text", "title"]);
const PROPERTIES = new Set(["key", "value", "checked"]);

// Emoji, and a joiner that shapes a letter, hold invisible characters for a reason that the eye can see.
const SHAPED = String.raw`\p{RGI_Emoji}|[\p{Script=Arabic}\p{Script=Devanagari}][\u200c\u200d]`;
const INVISIBLE = String.raw`[[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]--[\n\t]]`;
const MAY_HIDE = new RegExp(INVISIBLE, "v");
const HIDING = new RegExp(`${SHAPED}|(${INVISIBLE}+)`, "gv");
/** Unicode has an invisible copy of ASCII from here on, which models can read. */
const TAG_BLOCK = 0xe0000;

/** `h("p.faint", { title }, ...children)`. Empty attributes and children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const isSvg = SVG_TAGS.has(tag);
  const element = isSvg
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", ""))
    : document.createElement(tag || "div");
  for (const name of classes.filter(Boolean)) element.classList.add(name);
  setAttributes(element, children[0]?.constructor === Object ? children.shift() : {});
  const label = isSvg ? (name) => `‹${name}›` : (name) => h("span.invisible", { title: "Invisible characters" }, name);
  for (const child of children.flat(Infinity).filter(Boolean)) {
    for (const piece of typeof child === "string" ? revealed(child, label) : [child]) element.append(piece);
  }
  return element;
}

function setAttributes(element, attributes) {
  element.properties = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on") || PROPERTIES.has(name)) element.properties[name] = value;
    else if (value == null || value === false) continue;
    // The content security policy forbids the attribute, but not the object.
    else if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  Object.assign(element, element.properties);
}

function revealed(stored, label) {
  const text = stored.replaceAll("\r\n", "\n");
  if (!MAY_HIDE.test(text)) return [text];
  const pieces = [];
  let end = 0;
  for (const { 1: hidden, index } of text.matchAll(HIDING)) {
    if (!hidden) continue;
    pieces.push(text.slice(end, index), label([...hidden].map(nameOfCharacter).join("").trim()));
    end = index + hidden.length;
  }
  return [...pieces, text.slice(end)];
}

function nameOfCharacter(character) {
  const code = character.codePointAt(0);
  const isHiddenAscii = code >= TAG_BLOCK + 0x20 && code < TAG_BLOCK + 0x7f;
  return isHiddenAscii
    ? String.fromCodePoint(code - TAG_BLOCK)
    : ` U+${code.toString(16).toUpperCase().padStart(4, "0")} `;
}
