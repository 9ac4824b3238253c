// Real clients against a running turngate. e2e/examples_clients_test.go starts it, and describes its agent.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Chat, type UIMessage, useChat } from "@ai-sdk/react";
import { DefaultChatTransport } from "ai";
import { Chat as OldChat } from "old-ai-sdk-react";
import OpenAI from "openai";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";

const { TURNGATE_URL: url, TURNGATE_TOKEN: token, STAND_IN_URL: standIn, FRONT_URL: frontURL } = process.env;
const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey: token });
const front = openai.withOptions({ baseURL: `${frontURL}/v1` });
const model = "any";
const user = (content: string) => ({ role: "user" as const, content });
const thinking = (conversation: string) => fetch(`${standIn}/thinking/${conversation}`);

async function post<Answer>(path: string, body: object): Promise<Answer> {
  const request = { method: "POST", headers: { Authorization: `Bearer ${token}` }, body: JSON.stringify(body) };
  return (await (await fetch(`${url}/v1/conversations/${path}`, request)).json()) as Answer;
}

test("one fetch of a burst gets the reply", async () => {
  type Waited = { result: string; reply?: { text: string } };
  const first = post<Waited>("wait/messages?wait=1m", { text: "slowly" });
  await thinking("wait");
  const second = await post<Waited>("wait/messages?wait=1m", { text: "now" });
  assert.equal(second.reply?.text, "||slowly\nnow");
  assert.equal((await first).result, "joined");
});

test("openai gets one answer for a burst, and streams the next", async () => {
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "developer", content: "Be brief." }, user("slowly")];
  const first = openai.chat.completions.create({ model, user: "js", messages: [...messages] });
  await thinking("js");
  messages.push(user("now"));
  const second = await openai.chat.completions.create({ model, user: "js", messages });
  assert.equal((await first).choices[0].message.content, "");
  assert.equal(second.choices[0].message.content, "Be brief.||slowly\nnow");

  messages.push(second.choices[0].message, user("more"));
  const stream = openai.chat.completions.stream({ model, user: "js", messages });
  assert.equal(await stream.finalContent(), "Be brief.|user,user,assistant|more");
});

test("openai's retry doubles nothing", async () => {
  const flaky = openai.withOptions({ baseURL: `${standIn}/flaky/v1` });
  const answer = await flaky.chat.completions.create({ model, user: "js-retry", messages: [user("hi")] });
  assert.equal(answer.choices[0].message.content, "||hi");
});

test("openai shows errors", async () => {
  const tools = [{ type: "function" as const, function: { name: "book" } }];
  const request = { model, user: "js-error", messages: [user("fail")] };
  await assert.rejects(openai.chat.completions.create({ ...request, tools }), /400 .*cannot be given/);
  await assert.rejects(openai.chat.completions.create({ ...request, stream: true }), /424 the turn failed/);
});

test("openai's streamed tool loop runs only the call of the corrected request", async () => {
  const booked: number[] = [];
  const book = ({ people }: { people: number }) => {
    booked.push(people);
    return `booked for ${people}`;
  };
  const tool = { name: "book", description: "Book.", parameters: { type: "object" as const }, parse: JSON.parse };
  const tools = [{ type: "function" as const, function: { ...tool, function: book } }];
  const run = (text: string) =>
    front.chat.completions.runTools({ model, user: "js-tools", stream: true, messages: [user(text)], tools });
  const first = run("slowly book for 2");
  await thinking("js-tools");
  assert.equal(await run("no, for 4").finalContent(), "booked for 4");
  assert.ok(!(await first.finalContent()));
  assert.deepEqual(booked, [4]);
});

// Open WebUI names the chat in a header, on its errands too, and sends no user. LibreChat sends its account as the user.
const apps = {
  "Open WebUI": { chat: { stream: true as const }, errand: { max_completion_tokens: 1000 } },
  LibreChat: {
    chat: { stream: true as const, user: "account", stream_options: { include_usage: true } },
    errand: { user: "account" },
  },
};

for (const [name, app] of Object.entries(apps)) {
  test(`${name} gets a title beside its answer, and can edit and regenerate`, async () => {
    const options = { headers: { "Turngate-Conversation": name, "X-Stainless-Retry-Count": null } };
    const ask = (...messages: OpenAI.ChatCompletionMessageParam[]) =>
      front.chat.completions.stream({ model: "gpt-1", ...app.chat, messages }, options).finalChatCompletion();
    const errand = { model: "gpt-1", ...app.errand, messages: [user("a title")] };
    const [answer, title] = await Promise.all([ask(user("hi")), front.chat.completions.create(errand, options)]);
    assert.equal(answer.choices[0].message.content, "||hi");
    assert.equal(title.choices[0].message.content, "||a title");

    const start = [user("hi"), { role: "assistant" as const, content: "hello" }];
    await ask(...start, user("Paris"));
    const edited = await ask(...start, user("Lisbon"));
    const regenerated = await ask(...start, user("Lisbon"));
    assert.equal(edited.choices[0].message.content, "||hi,hello,Lisbon");
    assert.equal(regenerated.choices[0].message.content, "||hi,hello,Lisbon");
    assert.notEqual(regenerated.id, edited.id);
  });
}

type Data = { preview: { text: string }; buttons: { buttons: { id: string; title: string }[] } };
type Message = UIMessage<unknown, Data>;

function show(part: Message["parts"][number]): string {
  if (part.type === "text") return part.text;
  if (part.type === "data-preview") return part.data.text;
  return part.type === "data-buttons" ? `[${part.data.buttons[0].title}]` : "";
}

function Transcript({ chat }: { chat: Chat<Message> }) {
  const { messages } = useChat({ chat });
  return messages
    .map((message) => message.parts.map(show).join(""))
    .filter(Boolean)
    .join(" / ");
}

const screen = (chat: Chat<Message>) => renderToStaticMarkup(createElement(Transcript, { chat }));

type Page = { chat: Chat<Message>; previews: string[] };

async function openChat(conversation: string, Version = Chat): Promise<Page> {
  const minted = await post<{ token: string }>(`${conversation}/tokens`, {});
  const api = `${url}/v1/conversations/${conversation}/chat`;
  const headers = { Authorization: `Bearer ${minted.token}` };
  const previews: string[] = [];
  const chat = new Version<Message>({
    transport: new DefaultChatTransport({ api, headers }),
    onData: (part) => part.type === "data-preview" && previews.push(part.data.text),
  });
  return { chat, previews };
}

// The old version can change only a page's last message.
for (const [name, Version] of Object.entries({ current: Chat, old: OldChat as unknown as typeof Chat })) {
  test(`the ${name} useChat keeps nothing of a discarded draft`, { timeout: 30_000 }, async (t) => {
    const { chat, previews } = await openChat(`page-${name}`, Version);
    const first = chat.sendMessage({ text: "slowly" });
    while (previews.at(-1) !== "a guess or two" && !t.signal.aborted) await new Promise((go) => setTimeout(go, 10));
    await Promise.all([first, chat.sendMessage({ text: "now" })]);
    assert.equal(screen(chat), "slowly / now / ||slowly\nnow[Undo]");
    assert.equal(previews.at(-1), "");
    assert.equal(chat.status, "ready");

    await chat.regenerate();
    assert.equal(screen(chat), "slowly / now / ||slowly\nnow[Undo]");

    await chat.sendMessage({ text: "Undo" }, { body: { button: "undo" } });
    assert.match(screen(chat), /\|user,user,assistant\|Undo undo/);
  });
}

test("useChat shows a failure without its cause", async () => {
  const { chat } = await openChat("page-error");
  await chat.sendMessage({ text: "fail" });
  assert.equal(chat.error?.message, "The message could not be answered.");
});
