import { Conversation } from "turngate/browser";
import { drawLine, element, markdown } from "./draw.js";

const $ = (selector) => document.querySelector(selector);
const form = $("form");
const scroller = $("main");

const chat = new Conversation({ url: document.body.dataset.conversation, token, onChange: show });

async function token(signal) {
  const response = await fetch("/token", { method: "POST", signal });
  if (!response.ok) throw new Error(`/token answered ${response.status}`);
  return response.text();
}

function complain(error) {
  $("#error").textContent = `That did not work: ${error.message}.`;
}

// Showing the conversation

const drawn = new WeakMap();
const actions = {
  tap: (line, button) => chat.tap(line, button).catch(complain),
  discard: (line) => chat.discard(line).catch(complain),
  load: (file) => chat.load(file),
  complain,
};
let frame;

function show(view) {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    showLines($("#log"), view.lines);
    showLines($("#outbox"), view.outbox);
    $("#preview").replaceChildren(markdown(view.preview || (view.busy ? "…" : "")));
    const status = statusOf(view);
    if ($("#status").textContent !== status) $("#status").textContent = status; // A screen reader says each change.
  });
}

// Lines that have not changed are left alone, so that a selection, the focus and a playing sound last.
function showLines(parent, lines) {
  for (const line of lines) {
    if (!drawn.has(line)) drawn.set(line, drawLine(line, actions));
  }
  const wanted = new Set(lines.map((line) => drawn.get(line)));
  for (const child of [...parent.children]) {
    if (!wanted.has(child)) child.remove();
  }
  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function statusOf({ offline, pause }) {
  if (offline) return "Reconnecting… What you write will be sent when the chat is back.";
  if (!pause) return "";
  const until = pause.until?.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return `The assistant is paused${until ? ` until ${until}` : ""}. Your messages are saved, but it will not answer now.`;
}

// Following the end, unless the reader has scrolled up

let following = true;
let lastTop = 0;

scroller.onscroll = () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  if (scrollHeight - scrollTop - clientHeight < 4) following = true;
  else if (scrollTop < lastTop) following = false;
  lastTop = scrollTop;
};
const resizes = new ResizeObserver(() => {
  if (!following) return;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
});
resizes.observe($("#content"));
resizes.observe(scroller); // It shrinks when a phone's keyboard opens.

// Writing

let chosen = [];

function choose(files) {
  chosen = files;
  const chip = (file) => {
    const onclick = () => choose(chosen.filter((other) => other !== file));
    return element("button", { ariaLabel: `Remove ${file.name}`, onclick }, `${file.name} ×`);
  };
  $("#chosen").replaceChildren(...files.map(chip));
}

form.onsubmit = async (submit) => {
  submit.preventDefault();
  const text = form.text.value;
  const files = chosen;
  if (!text.trim() && files.length === 0) return;
  form.reset();
  choose([]);
  $("#error").textContent = "";
  following = true;
  try {
    await chat.send(text, files);
  } catch (error) {
    form.text.value = text + form.text.value;
    choose([...files, ...chosen]);
    complain(error);
  }
};
form.text.onkeydown = (key) => {
  const isComposing = key.isComposing || key.keyCode === 229; // Safari marks an IME's Enter only with this code.
  if (key.key !== "Enter" || key.shiftKey || isComposing) return;
  key.preventDefault();
  form.requestSubmit();
};
form.text.oninput = () => chat.typing();
form.send.onmousedown = (press) => press.preventDefault(); // The field keeps the focus, and a phone its keyboard.
form.attach.onclick = () => form.files.click();
form.files.onchange = () => {
  choose([...chosen, ...form.files.files]);
  form.files.value = "";
};
