// A shop's support agent, written with the Vercel AI SDK. docs/agents.md says how to run it.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, tool } from "ai";
import { agent, Client, irreversible, listener, type Turn, type Write } from "turngate";
import { toAnswer, toMessages } from "turngate/ai";
import { z } from "zod";

const {
  SHOP_URL,
  PORT = 9000,
  OPENAI_BASE_URL = "https://api.openai.com/v1",
  OPENAI_API_KEY,
  MODEL = "",
} = process.env;
const model = createOpenAICompatible({ name: "model", baseURL: OPENAI_BASE_URL, apiKey: OPENAI_API_KEY })(MODEL);
const turngate = new Client();

type Run<S extends z.ZodRawShape> = (input: z.infer<z.ZodObject<S>>) => unknown;

// An action tells the model "Done.", unless it returns a text or throws.
const action = <S extends z.ZodRawShape>(description: string, shape: S, run: Run<S>) =>
  tool({ description, inputSchema: z.object(shape), execute: async (input) => (await run(input)) ?? "Done." });

// If the customer has written again, this is not called, and no money moves.
const refund = irreversible("refund", async (order: number, customer: string) => {
  const headers = { "content-type": "application/json", "idempotency-key": `refund-${order}` };
  const body = JSON.stringify({ order, customer });
  const response = await fetch(`${SHOP_URL}/refunds`, { method: "POST", headers, body });
  if (!response.ok) throw new Error(`The shop answered ${response.status}.`);
});

// Only the refund acts at once. The other tools fill in the turn's effects, which turngate commits with the reply.
function toolsFor({ conversation, state, buttons, effects }: Turn) {
  const writes: Write[] = [];
  const facts = { ...(state as Record<string, string> | undefined) };
  return {
    refund: action("Refund an order.", { order: z.int() }, ({ order }) => refund(order, conversation)),
    book: action("Book a repair.", { day: z.iso.date(), hour: z.int().min(9).max(16) }, async ({ day, hour }) => {
      const path = `bookings/${day}/${hour}`;
      if (await turngate.get(path)) return "Taken.";
      writes.push({ op: "create", path, content: conversation });
      effects.commit = { writes };
    }),
    add_button: action("Put a button under the reply.", { id: z.string(), title: z.string() }, (button) => {
      buttons.push(button);
    }),
    remember: action("Keep a fact about the customer.", { key: z.string(), value: z.string() }, ({ key, value }) => {
      facts[key] = value;
      effects.state = facts;
    }),
    hand_over: action("Pass the conversation to a colleague.", {}, () => {
      effects.pause = {};
    }),
    follow_up: action("Write again later.", { seconds: z.int().min(1), note: z.string() }, ({ seconds, note }) => {
      effects.wake = { after: `${seconds}s`, note };
    }),
  };
}

const support = agent(async (turn) => {
  const tapped = turn.pending.flatMap((message) => message.button ?? []);
  const facts = { now: new Date(), memory: turn.state, tapped };
  const result = await generateText({
    model,
    system: `You are a bicycle shop's support. ${JSON.stringify(facts)}`,
    messages: toMessages(turn),
    tools: toolsFor(turn),
    stopWhen: stepCountIs(10),
    abortSignal: turn.signal,
  });
  return toAnswer(result);
});

const server = createServer(listener(support));
server.listen(Number(PORT), "127.0.0.1", () => {
  const { address, port } = server.address() as AddressInfo;
  console.log(`Running on http://${address}:${port}`);
});
