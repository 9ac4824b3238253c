// The README's bridge, with its two adapters pointed at stand-ins.
import { createServer } from "node:http";
import { createDiscordAdapter } from "@chat-adapter/discord";
import { createRedisState } from "@chat-adapter/state-redis";
import { createTwilioAdapter } from "@chat-adapter/twilio";
import type { Adapter } from "chat";
import { listener } from "turngate";
import { bridge } from "turngate/chat";

const { PORT, DISCORD_API_URL = "", TWILIO_API_URL } = process.env;

// Discord's adapter ignores its API's URL when it uploads a file. No request may leave this machine.
const realFetch = fetch;
globalThis.fetch = (input, init) => {
  const target = typeof input === "string" ? input.replace("https://discord.com/api/v10", DISCORD_API_URL) : input;
  const { hostname } = new URL(target instanceof Request ? target.url : target);
  if (hostname !== "127.0.0.1") throw new Error(`An adapter has tried to reach ${hostname}.`);
  return realFetch(target, init);
};

const handler = await bridge({
  userName: "waiter",
  adapters: {
    discord: createDiscordAdapter(),
    // Twilio's adapter brings an older copy of the SDK, whose types differ.
    twilio: createTwilioAdapter({ apiUrl: TWILIO_API_URL }) as unknown as Adapter,
  },
  state: createRedisState(),
  staff: ["discord:900"],
});
createServer(listener(handler)).listen(Number(PORT), "127.0.0.1", () => console.log("listening"));
