// An ordinary AI SDK agent, in a process of its own. The five lines that turngate adds to it are marked.
import { createServer } from "node:http"; // 1
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { ToolLoopAgent, tool } from "ai";
import { agent, irreversible, listener } from "turngate"; // 2
import { adapt } from "turngate/ai"; // 3
import { z } from "zod";

const { WORLD_URL = "", PORT } = process.env;

async function bookTable(party: number): Promise<string> {
  const response = await fetch(`${WORLD_URL}/bookings`, { method: "POST", body: JSON.stringify({ party }) });
  return response.text();
}

const waiter = new ToolLoopAgent({
  model: createOpenAICompatible({ name: "stand-in", baseURL: WORLD_URL })("stand-in"),
  tools: {
    book: tool({
      inputSchema: z.object({ party: z.int() }),
      execute: irreversible("book", ({ party }) => bookTable(party)), // 4
    }),
    menu: tool({ inputSchema: z.object({ bytes: z.int() }), execute: ({ bytes }) => "<".repeat(bytes) }),
  },
});

createServer(listener(agent(adapt(waiter)))).listen(Number(PORT), "127.0.0.1", () => console.log("listening")); // 5
