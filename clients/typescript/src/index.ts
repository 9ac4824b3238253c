export { type AgentOptions, agent, type Handler, type Respond } from "./agent.js";
export {
  Client,
  type ClientOptions,
  type TakeOptions,
  type Task,
  TurngateError,
  type UpdateOptions,
} from "./client.js";
export { listener } from "./listener.js";
export type * from "./protocol.js";
export { currentTurn, irreversible, StaleError, type Turn } from "./turn.js";
export { SignatureError, verifyWebhook } from "./webhook.js";
