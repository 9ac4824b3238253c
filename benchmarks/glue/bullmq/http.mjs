// The worker's HTTP. It uses node:http with keep-alive, which takes less CPU than fetch.
import http from "node:http";
import { json } from "node:stream/consumers";

const agent = new http.Agent({ keepAlive: true, maxSockets: 256 });

function post(url, body) {
  return new Promise((resolve, reject) => {
    const options = { method: "POST", agent, headers: { "content-type": "application/json" } };
    const request = http.request(url, options, (response) => {
      if (response.statusCode < 300) return resolve(response);
      response.resume();
      reject(new Error(`${url} answered ${response.statusCode}`));
    });
    request.on("error", reject).end(JSON.stringify(body));
  });
}

// textOf adds up the chunks of a streamed chat completion.
function textOf(response) {
  return new Promise((resolve, reject) => {
    let unfinished = "";
    let text = "";
    response.setEncoding("utf8").on("data", (data) => {
      const events = (unfinished + data).split("\n\n");
      unfinished = events.pop();
      for (const event of events) {
        if (event !== "data: [DONE]") text += JSON.parse(event.slice("data: ".length)).choices[0]?.delta.content ?? "";
      }
    });
    response.on("error", reject).on("end", () => resolve(text));
  });
}

export async function askModel(url, messages, stream) {
  const response = await post(`${url}/chat/completions`, { model: "stand-in", messages, stream });
  return stream ? textOf(response) : (await json(response)).choices[0].message.content;
}

export async function sendReply(url, conversation, text) {
  await json(await post(url, { conversation, text }));
}

// listen takes messages on the same route as turngate.
export function listen(port, accept) {
  async function statusOf(request) {
    if (request.url === "/readyz") return 200;
    const route = request.method === "POST" && /^\/v1\/conversations\/([^/]+)\/messages$/.exec(request.url);
    if (!route) return 404;
    await accept(route[1], await json(request));
    return 202;
  }
  const server = http.createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    try {
      response.statusCode = await statusOf(request);
    } catch (error) {
      console.error(error);
      response.statusCode = 500;
    }
    response.end();
  });
  server.listen(port, "127.0.0.1");
}
