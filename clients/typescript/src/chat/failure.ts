/** What an adapter's error says about the message that it was sending. */
export type Failure =
  /** The service has not taken it, and may do so later. */
  | { result: "later"; afterSeconds?: number }
  /** The service will never take it. */
  | { result: "refused" }
  /** It may have arrived. */
  | { result: "unknown" };

const REFUSALS = ["AUTH_FAILED", "NOT_FOUND", "NOT_IMPLEMENTED", "PERMISSION_DENIED", "VALIDATION_ERROR"];
const NEVER_CONNECTED = ["EAI_AGAIN", "ECONNREFUSED", "ENOTFOUND", "UND_ERR_CONNECT_TIMEOUT"];
/** Where adapters write an HTTP status that they put in no field. */
const STATUS_IN_WORDS = /^(?:[\w ]+ error|Failed to post message): (\d{3}) |\(status (\d{3}), code/;

/** The fields in which the adapters, and the libraries under them, describe an error. */
interface Described {
  message?: string;
  code?: unknown;
  syscall?: string;
  status?: unknown;
  statusCode?: unknown;
  response?: { status?: unknown };
  retryAfter?: number;
  cause?: Described;
  originalError?: Described;
}

/** Reads an adapter's error. Whatever does not show that the message stayed unsent is unknown. */
export function failureOf(error: unknown): Failure {
  for (let link = error as Described | undefined; link; link = link.originalError ?? link.cause) {
    const code = String(link.code);
    const status = statusOf(link);
    if (code === "RATE_LIMITED" || status === 429) return { result: "later", afterSeconds: waitOf(link) };
    if (NEVER_CONNECTED.includes(code) || link.syscall === "connect") return { result: "later" };
    if (status === 504) return { result: "unknown" };
    if (status === 408 || status >= 500) return { result: "later" };
    if (status >= 400 || REFUSALS.includes(code)) return { result: "refused" };
  }
  return { result: "unknown" };
}

/** Returns the HTTP status in an error, or 0. */
function statusOf({ status, statusCode, response, message }: Described): number {
  const inWords = STATUS_IN_WORDS.exec(message ?? "")?.slice(1) ?? [];
  return [status, statusCode, response?.status, ...inWords].map(Number).find((n) => n >= 400 && n < 600) ?? 0;
}

/** Returns the seconds that a service has asked to wait. Discord's are only in the body that its error quotes. */
function waitOf({ retryAfter, message }: Described): number | undefined {
  return retryAfter ?? (Number(/"retry_after":\s*([\d.]+)/.exec(message ?? "")?.[1]) || undefined);
}
