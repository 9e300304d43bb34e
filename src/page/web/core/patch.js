// Brings the page up to date in place, so that focus, selection and typing survive a redraw.

/** Gives `parent` the `wanted` children, reusing each old child of the same kind and key. */
export function patchChildren(parent, wanted) {
  const old = [...parent.childNodes];
  const spare = Map.groupBy(old.toReversed(), identity);
  const children = wanted.map((node) => patchNode(spare.get(identity(node))?.pop(), node));
  const kept = new Set(children);
  for (const node of old) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of children) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const identity = (node) => `${node.nodeName} ${node.key ?? (node.id || node.classList?.[0])}`;

function patchNode(old, wanted) {
  if (!old) return wanted;
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== wanted.data) old.data = wanted.data;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of Object.keys({ ...old.properties, ...wanted.properties })) {
    const isBeingTyped = name === "value" && old === document.activeElement;
    if (!isBeingTyped && old[name] !== wanted[name]) old[name] = wanted[name];
  }
  old.properties = wanted.properties;
  patchChildren(old, [...wanted.childNodes]);
  return old;
}
