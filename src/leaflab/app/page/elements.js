// Building the page. Strings always become text, never markup.

export const $ = (id) => document.getElementById(id);

/** Children may be nested lists, and those that are false or empty are left out. */
export function fill(parent, ...children) {
  parent.textContent = "";
  parent.append(...children.flat(Infinity).filter(Boolean));
  return parent;
}

export function element(tag, properties, ...children) {
  return Object.assign(fill(document.createElement(tag), children), properties);
}

/** A sentence, in whichever direction its script runs. */
export const paragraph = (text, properties = {}) => element("p", { dir: "auto", ...properties }, text);
