// Turns lines into elements. Nobody's words become markup, except through `markdown`.
import DOMPurify from "dompurify";
import MarkdownIt from "markdown-it";

// HTML in the text stays text. An image becomes a link, because loading its URL could carry the chat to a stranger.
const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
parser.validateLink = (url) => /^(https?|mailto|tel):/i.test(url);
parser.renderer.rules.image = (tokens, index) => {
  const url = parser.utils.escapeHtml(tokens[index].attrGet("src"));
  return `<a href="${url}">${parser.utils.escapeHtml(tokens[index].content) || url}</a>`;
};

export function markdown(text) {
  return DOMPurify.sanitize(parser.render(text), { FORBID_TAGS: ["img"], RETURN_DOM_FRAGMENT: true });
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A file that the person sent before a reload is fetched when it is pressed, and a picture when it comes into view.
function storedFile(file, { load, complain }) {
  const button = element("button", { className: "file" }, file.name ?? "unnamed");
  const show = async () => {
    const shown = attachment(await load(file));
    button.replaceWith(shown);
    return shown;
  };
  const open = (shown) => (shown.play ? shown.play() : shown.click());
  button.onclick = () => show().then(open).catch(complain);
  if (file.type.startsWith("image/")) onceInView(button, () => show().catch(() => {})); // The button stays for another try.
  return button;
}

function onceInView(target, act) {
  const observer = new IntersectionObserver((changes) => {
    if (!changes.some((change) => change.isIntersecting)) return;
    observer.disconnect();
    act();
  });
  observer.observe(target);
}

function attachment({ type, name = "unnamed", url, data }) {
  if (!url && !data) return element("span", { className: "file" }, name);
  const src = url ?? `data:${type};base64,${data}`;
  const download = element("a", { className: "file", download: name }, name);
  download.href = url ?? `data:application/octet-stream;base64,${data}`; // With this type it is never opened as a page.
  const tag = { image: "img", audio: "audio", video: "video" }[type.split("/")[0]];
  if (!tag) return download;
  const media = element(tag, { src, alt: name, controls: true, preload: "none" });
  media.onerror = () => media.replaceWith(download);
  return media;
}

export function drawLine(line, actions) {
  const { tap, discard } = actions;
  const bubble = element("div", { className: `line ${line.kind}`, dir: "auto" });
  if (line.author) bubble.append(element("small", {}, line.author));
  if (line.kind === "failure") bubble.append("That could not be answered. Please try again.");
  bubble.append(line.kind === "reply" ? markdown(line.text) : line.text);
  for (const file of line.attachments) {
    const isStored = line.kind === "message" && file.id;
    bubble.append(isStored ? storedFile(file, actions) : attachment(file));
  }
  if (line.truncated) bubble.append(element("small", {}, "This answer was cut short."));
  for (const button of line.buttons ?? []) {
    // The log moves after a tap, so the second click of a double one may land on another reply's button.
    const onclick = (click) => click.detail < 2 && tap(line, button);
    bubble.append(element("button", { disabled: line.tapped, onclick }, button.title));
  }
  if (line.refusal) {
    bubble.append(element("small", {}, `Not sent: ${line.refusal}.`));
    bubble.append(element("button", { onclick: () => discard(line) }, "Remove"));
  }
  return bubble;
}
