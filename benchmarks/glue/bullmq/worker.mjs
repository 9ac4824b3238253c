// The usual glue for one reply to a burst: BullMQ's debounce mode, and a Redis list for each conversation.
// It also drops repeated messages, caps the wait, and checks that a reply is still fresh before it sends it.
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";

import { askModel, listen, sendReply } from "./http.mjs";

const { port, redisPort, modelURL, webhookURL, quietMs, maxWaitMs, concurrency, history, stream } = JSON.parse(process.argv[2]);
const historyLines = 20;

const connect = () => new Redis({ host: "127.0.0.1", port: redisPort, maxRetriesPerRequest: null });
const redis = connect();
const queue = new Queue("turns", { connection: redis });

// append stores a message unless its id has been seen, and returns the oldest pending message.
redis.defineCommand("append", {
  numberOfKeys: 2,
  lua: `
    if redis.call('SET', KEYS[2], 1, 'NX', 'EX', 600) then redis.call('RPUSH', KEYS[1], ARGV[1]) end
    return redis.call('LINDEX', KEYS[1], 0)`,
});

async function accept(conversation, { id, text }) {
  const message = JSON.stringify({ id, text, at: Date.now() });
  const oldest = await redis.append(`pending:${conversation}`, `seen:${conversation}:${id}`, message);
  if (!oldest) return;
  await queue.add("turn", { conversation }, {
    delay: Math.max(0, Math.min(quietMs, JSON.parse(oldest).at + maxWaitMs - Date.now())),
    attempts: 5,
    backoff: { type: "exponential", delay: 500 },
    removeOnComplete: true,
    deduplication: { id: conversation, ttl: quietMs, extend: true, replace: true, keepLastIfActive: true },
  });
}

async function answer({ data: { conversation } }) {
  const pendingKey = `pending:${conversation}`;
  const historyKey = `history:${conversation}`;
  const stored = await redis.lrange(pendingKey, 0, -1);
  if (stored.length === 0) return;
  const pending = stored.map((message) => JSON.parse(message));
  const capped = Date.now() >= pending[0].at + maxWaitMs;
  const question = { role: "user", content: pending.map((message) => message.text).join("\n") };
  const earlier = history ? await redis.lrange(historyKey, -historyLines, -1) : [];
  const reply = await askModel(modelURL, [...earlier.map((line) => JSON.parse(line)), question], stream);

  const now = await redis.lrange(pendingKey, 0, -1);
  const answeredElsewhere = now[0] !== stored[0];
  const stale = now.length > stored.length && !capped;
  if (answeredElsewhere || stale) return;
  await sendReply(webhookURL, conversation, reply);
  if (history) await redis.rpush(historyKey, JSON.stringify(question), JSON.stringify({ role: "assistant", content: reply }));
  await redis.ltrim(pendingKey, stored.length, -1);
}

const worker = new Worker("turns", answer, { connection: connect(), concurrency });
worker.on("error", console.error);
await worker.waitUntilReady();
listen(port, accept);
