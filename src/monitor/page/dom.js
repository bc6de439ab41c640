// Keys and names are users' text, so they reach the document only as text nodes.

/** @typedef {Node | string | false | null} Content What is false, null or empty is left out. */
/** @typedef {{name: string, className?: string}} Column */
/** @typedef {{id: string, cells: Content[], notes?: HTMLElement[]}} TableRow The notes go under the cells. */

const MOST_ANNOUNCEMENTS = 20;

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} tag @param {string} className @param {Content[]} children */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) if (child) made.append(child);
  return made;
}

/** @template {Element} Made @param {Made} made @param {Record<string, string>} attributes */
export function withAttributes(made, attributes) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** @param {string} text */
export const code = (text) => element("code", "", text);

/** @param {Content[]} children */
export const note = (...children) => element("p", "note", ...children);

/** A second, smaller line of a cell. @param {Content[]} children */
export const remark = (...children) => element("small", "", ...children);

/** Sets what is between backticks as code, but not within quotes, where they are a user's. @param {string} text */
export function prose(text) {
  const parts = text.split(/("(?:[^"\\]|\\.)*"|`[^`]+`)/);
  const isCode = (/** @type {number} */ index) => index % 2 === 1 && parts[index].startsWith("`");
  return element("span", "", ...parts.map((part, index) => (isCode(index) ? code(part.slice(1, -1)) : part)));
}

/** @param {number} share @param {string} label */
export function progressBar(share, label) {
  return withAttributes(element("progress", ""), { value: share.toFixed(3), "aria-label": label });
}

/** @param {Column[]} columns @param {TableRow[]} rows */
export function table(columns, rows) {
  /** @param {Content} content @param {number} index */
  const cell = (content, index) =>
    withAttributes(element("td", columns[index].className ?? "", content), { "data-column": columns[index].name });
  /** @param {HTMLElement[]} notes */
  const notesRow = (notes) =>
    element("tr", "notes", withAttributes(element("td", "", ...notes), { colspan: String(columns.length) }));
  /** @param {TableRow} row */
  const group = ({ id, cells, notes = [] }) =>
    withAttributes(element("tbody", "", element("tr", "", ...cells.map(cell)), notes.length > 0 && notesRow(notes)), {
      "data-id": id,
    });
  const heads = columns.map(({ name, className }) => element("th", className ?? "", name));
  return element("table", "", element("thead", "", element("tr", "", ...heads)), ...rows.map(group));
}

/** Whether `node` has the focus, or a part of the selection. @param {Node} node */
export function isInUse(node) {
  const selection = getSelection();
  return (
    node.contains(document.activeElement) ||
    (selection !== null && !selection.isCollapsed && selection.containsNode(node, true))
  );
}

/** Replaces only the part that differs, so that a selection around it stays. @param {Text} node @param {string} text */
function patchText(node, text) {
  const shared = Math.min(node.length, text.length);
  let head = 0;
  while (head < shared && node.data[head] === text[head]) ++head;
  let tail = 0;
  while (head + tail < shared && node.data.at(-1 - tail) === text.at(-1 - tail)) ++tail;
  node.replaceData(head, node.length - head - tail, text.slice(head, text.length - tail));
}

/** @param {Node} node @param {Node} model */
function patch(node, model) {
  if (node.isEqualNode(model)) return;
  if (node instanceof Text && model instanceof Text) patchText(node, model.data);
  if (node instanceof Element && model instanceof Element) {
    for (const name of node.getAttributeNames()) if (!model.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of model.attributes) node.setAttribute(name, value);
    patchChildren(node, model);
  }
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element ? `${node.tagName} ${node.getAttribute("data-id") ?? ""}` : "";
}

/** @param {Element} parent @param {Element} model */
function patchChildren(parent, model) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const child of parent.childNodes) spare.set(identity(child), [...(spare.get(identity(child)) ?? []), child]);
  const wanted = [...model.childNodes].map((child) => {
    const kept = spare.get(identity(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();

  let next = parent.firstChild;
  for (const child of wanted) {
    // A node that is moved loses the focus and the selection, so the others make way for one that is in use.
    if (child !== next && child.parentNode === parent && isInUse(child)) {
      while (next && next !== child) {
        const obstacle = next;
        next = obstacle.nextSibling;
        obstacle.remove();
      }
    }
    if (child === next) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Changes what is in an element in place, so that the focus and a selection survive. Siblings are told apart by their
 * data-id, or else by their order.
 * @param {string} id @param {Content[]} children
 */
export function fill(id, ...children) {
  patchChildren(byId(id), element("div", "", ...children));
}

/** Has a screen reader say `text`, once. @param {string} text */
export function announce(text) {
  const log = byId("announcements");
  log.append(element("p", "", prose(text)));
  if (log.children.length > MOST_ANNOUNCEMENTS) log.firstElementChild?.remove();
}
