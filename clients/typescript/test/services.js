// Stand-ins for Discord and Twilio, written from their API references. Each takes the bridge's sends, and posts
// webhooks to it.
import { createHmac, generateKeyPairSync, sign } from "node:crypto";
import { listener } from "turngate";
import { eventually, serve } from "./rig.js";

let lastId = 1_000_000;
const newId = () => String(++lastId);

/** What the two have in common: the messages that reached each chat, and ways to disturb a send to one. */
class Service {
  #arrived = [];
  #refusals = new Map();
  #delays = new Map();

  /** Answers the sends to a chat that match with an error, and does not take them. */
  refuse(chat, status, body, matches = () => true) {
    this.#refusals.set(chat, (message) => matches(message) && Response.json(body, { status }));
  }

  /** Takes the next send to a chat, and answers only after the function has ended. It may return another answer. */
  delayNext(chat, delay) {
    this.#delays.set(chat, delay);
  }

  messages(chat) {
    return this.#arrived.filter((message) => message.chat === chat);
  }

  texts(chat) {
    return this.messages(chat).map(({ text }) => text);
  }

  /** Waits for the message in a chat that matches. */
  message(chat, pattern) {
    return eventually(`${pattern} in ${chat}`, () => this.messages(chat).find(({ text }) => pattern.test(text)));
  }

  async take(message, answer) {
    const refusal = this.#refusals.get(message.chat)?.(message);
    if (refusal) return refusal;
    this.#arrived.push({ ...message, at: Date.now() });
    const delay = this.#delays.get(message.chat);
    this.#delays.delete(message.chat);
    return (await delay?.()) ?? answer;
  }
}

export class Discord extends Service {
  name = "discord";
  typing = new Set();
  #token = "the-token-of-the-bot";
  #keys = generateKeyPairSync("ed25519");
  #parents = new Map();

  /** Starts the API, and returns the adapter's settings. */
  async start(t, bridge) {
    this.webhook = `${bridge}/discord`;
    return {
      DISCORD_API_URL: await serve(t, listener(this.#api.bind(this))),
      DISCORD_BOT_TOKEN: this.#token,
      DISCORD_APPLICATION_ID: "42",
      DISCORD_PUBLIC_KEY: Buffer.from(this.#keys.publicKey.export({ format: "jwk" }).x, "base64url").toString("hex"),
    };
  }

  newChat = newId;
  conversation = (chat) => `discord:@me:${chat}`;

  /** Returns a function that posts a message, as the adapter's listener forwards one from the Gateway. */
  compose(chat, content, fields = {}) {
    const author = { id: "100", username: "ann" };
    const message = { id: newId(), channel_id: chat, content, author, mentions: [], attachments: [] };
    const data = { ...message, timestamp: new Date().toISOString(), ...fields };
    return () => this.#forward("MESSAGE_CREATE", data);
  }

  /** Makes a thread in a server, and returns its id and the fields of a message there. */
  newThread() {
    const [chat, parent] = [newId(), newId()];
    this.#parents.set(chat, parent);
    return { chat, conversation: `discord:7:${parent}:${chat}`, fields: { guild_id: "7", channel_type: 11 } };
  }

  react(message, name, change = "ADD") {
    const user = { id: "100", username: "ann" };
    const data = {
      channel_id: message.chat,
      message_id: message.id,
      user_id: user.id,
      user,
      emoji: { id: null, name },
    };
    return this.#forward(`MESSAGE_REACTION_${change}`, data);
  }

  /** Returns a function that posts the signed interaction for a tap on a message's button. */
  composeTap(message, { custom_id }) {
    const place = { channel_id: message.chat, message: { id: message.id }, user: { id: "100", username: "ann" } };
    const body = JSON.stringify({ id: newId(), type: 3, data: { component_type: 2, custom_id }, ...place });
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signature = sign(null, Buffer.from(timestamp + body), this.#keys.privateKey).toString("hex");
    const headers = { "x-signature-ed25519": signature, "x-signature-timestamp": timestamp };
    return () => fetch(this.webhook, { method: "POST", headers, body });
  }

  #forward(type, data) {
    const body = JSON.stringify({ type: `GATEWAY_${type}`, timestamp: Date.now(), data });
    return fetch(this.webhook, { method: "POST", headers: { "x-discord-gateway-token": this.#token }, body });
  }

  async #api(request) {
    const error = (status, code, message) => Response.json({ code, message }, { status });
    if (request.headers.get("authorization") !== `Bot ${this.#token}`) return error(401, 0, "401: Unauthorized");
    const [, chat, action] = /^\/channels\/(\d+)\/?(\w*)$/.exec(new URL(request.url).pathname) ?? [];
    if (action === "") return Response.json({ id: chat, type: 11, parent_id: this.#parents.get(chat) });
    if (action === "typing") {
      this.typing.add(chat);
      return new Response(null, { status: 204 });
    }
    if (action !== "messages") return error(404, 0, "404: Not Found");

    const form = request.headers.get("content-type").startsWith("multipart/") && (await request.formData());
    const {
      content = "",
      embeds = [],
      components = [],
    } = form ? JSON.parse(form.get("payload_json")) : await request.json();
    const file = form ? form.get("files[0]") : undefined;
    const buttons = components.flatMap((row) => row.components);
    const isInvalid =
      content.length > 2000 ||
      components.some((row) => row.components.length > 5) ||
      embeds.some((e) => !e.description);
    if (isInvalid) return error(400, 50035, "Invalid Form Body");
    if (!content && !file && embeds.length === 0) return error(400, 50006, "Cannot send an empty message");
    const message = { id: newId(), chat, text: content || embeds[0]?.description || file.name, file, buttons };
    return this.take(message, Response.json({ id: message.id, channel_id: chat, content }));
  }
}

export class Twilio extends Service {
  name = "twilio";
  #account = `AC${"0".repeat(32)}`;
  #token = "the-token-of-the-account";
  #number = "+15550000";
  #media = new Map();

  /** Starts the API, and returns the adapter's settings. */
  async start(t, bridge) {
    this.webhook = `${bridge}/twilio`;
    this.url = await serve(t, listener(this.#api.bind(this)));
    return { TWILIO_API_URL: this.url, TWILIO_ACCOUNT_SID: this.#account, TWILIO_AUTH_TOKEN: this.#token };
  }

  newChat = () => `+1555${newId()}`;
  conversation = (chat) => `twilio:${encodeURIComponent(this.#number)}:${encodeURIComponent(chat)}`;

  /** Returns a function that posts an incoming message, with a file if one is given. */
  compose(chat, text, file) {
    const MessageSid = `SM${newId()}`;
    const form = { MessageSid, From: chat, To: this.#number, Body: text, SmsStatus: "received", NumMedia: "0" };
    if (file) {
      const path = `/2010-04-01/Accounts/${this.#account}/Messages/${MessageSid}/Media/ME${newId()}`;
      this.#media.set(path, file);
      Object.assign(form, { NumMedia: "1", MediaUrl0: this.url + path, MediaContentType0: file.type });
    }
    return (token) => this.#post(form, token);
  }

  /** Posts a status callback for a message that the bot has sent. */
  report({ id, chat }, status, fields) {
    return this.#post({
      MessageSid: id,
      From: this.#number,
      To: chat,
      MessageStatus: status,
      SmsStatus: status,
      ...fields,
    });
  }

  #post(fields, token = this.#token) {
    const body = new URLSearchParams({ AccountSid: this.#account, ...fields });
    body.sort();
    const signature = createHmac("sha1", token).update(this.webhook + [...body].flat().join(""));
    return fetch(this.webhook, { method: "POST", headers: { "x-twilio-signature": signature.digest("base64") }, body });
  }

  async #api(request) {
    const error = (status, code, message) => Response.json({ code, message, status }, { status });
    const credentials = `Basic ${btoa(`${this.#account}:${this.#token}`)}`;
    if (request.headers.get("authorization") !== credentials) return error(401, 20003, "Authenticate");
    const { pathname } = new URL(request.url);
    if (this.#media.has(pathname)) return new Response(this.#media.get(pathname));
    if (pathname !== `/2010-04-01/Accounts/${this.#account}/Messages.json`) return error(404, 20404, "Not found");

    const { From, To, Body = "", MediaUrl } = Object.fromEntries(await request.formData());
    if (From !== this.#number) return error(400, 21606, "The From number is not one of this account");
    if (!Body && !MediaUrl) return error(400, 21602, "A message body is required");
    if (Body.length > 1600) return error(400, 21617, "The message body exceeds the 1600 character limit");
    const message = { id: `SM${newId()}`, chat: To, text: Body || MediaUrl, media: MediaUrl };
    const resource = { sid: message.id, from: From, to: To, body: Body, direction: "outbound-api", status: "queued" };
    return this.take(message, Response.json(resource, { status: 201 }));
  }
}
