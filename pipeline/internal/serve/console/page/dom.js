// Builds elements, and updates them in place. Strings only ever become text nodes.

function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element[name] = value;
    else if (isPresent(value)) element.setAttribute(name, value === true ? '' : value);
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

function isPresent(value) {
  return value !== undefined && value !== null && value !== false;
}

function nodesOf(children) {
  return children.flat(Infinity).filter(isPresent).map(child => child instanceof Node ? child : new Text(child));
}

// patch makes a parent's children like the given ones, but keeps the nodes that
// it can, and with them focus, selection and scroll. data-key names a node that may move.
function patch(parent, ...children) {
  const spare = Map.groupBy([...parent.childNodes], identityOf);
  const wanted = nodesOf(children).map(fresh => {
    const kept = spare.get(identityOf(fresh))?.shift();
    return kept && kept !== fresh ? morph(kept, fresh) : fresh;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  arrange(parent, wanted);
}

function identityOf(node) {
  return `${node.nodeName} ${node.dataset?.key ?? ''}`;
}

function morph(kept, fresh) {
  if (kept instanceof Text) {
    if (kept.data !== fresh.data) kept.data = fresh.data;
    return kept;
  }
  for (const name of kept.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== 'open') kept.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (kept.getAttribute(name) !== value) kept.setAttribute(name, value);
  }
  kept.onclick = fresh.onclick;
  if (!customElements.get(kept.localName)) patch(kept, [...fresh.childNodes]); // A custom element draws its own.
  return kept;
}

// A node that moves loses focus and selection, so the others move around one that has either.
function arrange(parent, wanted) {
  let cursor = parent.firstChild;
  for (const node of wanted) {
    if (node !== cursor && node.parentNode === parent && isInUse(node)) {
      while (node.previousSibling !== cursor) node.previousSibling.remove();
      cursor.remove();
      cursor = node;
    }
    if (node === cursor) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

function isInUse(node) {
  return node.contains(document.activeElement) || node.contains(getSelection().anchorNode);
}
