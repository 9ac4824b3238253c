// A shop's support agent, written with the Vercel AI SDK. docs/agents.md says how to run it.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { serve } from "@hono/node-server";
import { generateText, type ModelMessage, stepCountIs, tool } from "ai";
import { Hono } from "hono";
import ky from "ky";
import { z } from "zod";

const { TURNGATE_URL = "http://127.0.0.1:8080", TURNGATE_TOKEN = "none", SHOP_URL, PORT = 9000 } = process.env;
const { OPENAI_BASE_URL = "https://api.openai.com/v1", OPENAI_API_KEY, MODEL = "" } = process.env;
const model = createOpenAICompatible({ name: "model", baseURL: OPENAI_BASE_URL, apiKey: OPENAI_API_KEY })(MODEL);
const turngate = ky.create({ prefixUrl: TURNGATE_URL, headers: { authorization: `Bearer ${TURNGATE_TOKEN}` } });

type Turn = Record<"draft" | "conversation" | "text", string> &
  Record<"history" | "pending", { role: string; text: string; button?: string }[]> &
  Partial<{ state: Record<string, string>; previous: { notes: string[] } }>;
type Run<S extends z.ZodRawShape> = (input: z.infer<z.ZodObject<S>>) => unknown;

// An action tells the model "Done.", unless it returns a text or throws.
const action = <S extends z.ZodRawShape>(description: string, shape: S, run: Run<S>) =>
  tool({ description, inputSchema: z.object(shape), execute: async (input) => (await run(input)) ?? "Done." });

const app = new Hono().post("/", async (context) => {
  const turn = await context.req.json<Turn>();
  // Only the refund acts at once. The other tools fill in these, which turngate commits with the reply.
  const buttons: { id: string; title: string }[] = [];
  const writes: { op: "create"; path: string; content: string }[] = [];
  const effects: { state?: Turn["state"]; pause?: object; wake?: object } = { state: turn.state };
  const tools = {
    refund: action("Refund an order.", { order: z.int() }, async ({ order }) => {
      // The claim throws if the customer has written again, and then no money moves.
      await turngate.post(`v1/drafts/${turn.draft}/claim`, { json: { note: `refund ${order}` } });
      const headers = { "idempotency-key": `refund-${order}` };
      await ky.post(`${SHOP_URL}/refunds`, { json: { order, customer: turn.conversation }, headers });
    }),
    book: action("Book a repair.", { day: z.iso.date(), hour: z.int().min(9).max(16) }, async ({ day, hour }) => {
      const path = `bookings/${day}/${hour}`;
      if ((await turngate.get(`v1/docs/${path}`, { throwHttpErrors: (status) => status !== 404 })).ok) return "Taken.";
      writes.push({ op: "create", path, content: turn.conversation });
    }),
    add_button: action("Put a button under the reply.", { id: z.string(), title: z.string() }, (button) => {
      buttons.push(button);
    }),
    remember: action("Keep a fact about the customer.", { key: z.string(), value: z.string() }, ({ key, value }) => {
      effects.state = { ...effects.state, [key]: value };
    }),
    hand_over: action("Pass the conversation to a colleague.", {}, () => {
      effects.pause = {};
    }),
    follow_up: action("Write again later.", { seconds: z.int().min(1), note: z.string() }, ({ seconds, note }) => {
      effects.wake = { after: `${seconds}s`, note };
    }),
  };
  const tapped = turn.pending.flatMap((message) => message.button ?? []);
  const facts = { now: new Date(), memory: turn.state, tapped, maybe_done: turn.previous?.notes };
  const system = `You are a bicycle shop's support. ${JSON.stringify(facts)}`;
  const said = [...turn.history, { role: "user", text: turn.text }];
  const messages = said.map((m): ModelMessage => ({ role: m.role === "user" ? "user" : "assistant", content: m.text }));
  const abortSignal = context.req.raw.signal; // turngate closes the connection when it no longer wants the draft.
  const result = await generateText({ model, system, messages, tools, stopWhen: stepCountIs(10), abortSignal });
  if (result.toolCalls.length > 0) throw new Error("The model ran out of steps before it replied.");
  return context.json({ text: result.text, buttons, effects: { ...effects, commit: { writes } } });
});

serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(PORT) }, ({ address, port }) => {
  console.log(`Running on http://${address}:${port}`);
});
