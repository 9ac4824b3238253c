import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Handler } from "./agent.js";

/** Mounts an agent or a bridge on `node:http` or Express. A run is cancelled when turngate closes the connection. */
export function listener(handler: Handler): RequestListener {
  return (incoming, outgoing) => {
    serve(handler, incoming, outgoing).catch((error) => outgoing.destroy(error));
  };
}

async function serve(handler: Handler, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const hangUp = new AbortController();
  outgoing.on("close", () => {
    if (!outgoing.writableFinished) hangUp.abort();
  });
  // A middleware such as express.json() has read the stream already, and left the result as `body`.
  const body = incoming.readableEnded && "body" in incoming ? JSON.stringify(incoming.body) : Readable.toWeb(incoming);
  const { method, headers, url = "/" } = incoming;
  const request = new Request(new URL(url, `http://${headers.host ?? "localhost"}`), {
    method,
    headers,
    body: method === "GET" || method === "HEAD" ? undefined : body,
    duplex: "half",
    signal: hangUp.signal,
  } as RequestInit);
  const response = await handler(request);
  outgoing.writeHead(response.status, Object.fromEntries(response.headers));
  await pipeline(response.body ? Readable.fromWeb(response.body as never) : [], outgoing);
}
