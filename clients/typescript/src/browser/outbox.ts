import type { Attachment } from "../protocol.js";

const STORE = "outbox";

/** A message that turngate is not known to have stored. */
export interface Outgoing {
  kind: "message";
  id: string;
  text: string;
  button?: string;
  attachments: Attachment[];
  /** When it was written, in milliseconds since 1970. */
  written: number;
  /** Why it will not be sent. */
  refusal?: string;
}

/**
 * A conversation's unsent messages, in the order in which they were written in any tab.
 * They are in IndexedDB, which has room for files, and whose transactions keep tabs from undoing each other's changes.
 */
export class Outbox {
  readonly #name: string;
  #database: Promise<IDBDatabase> | undefined;

  constructor(name: string) {
    this.#name = name;
  }

  list(): Promise<Outgoing[]> {
    return this.#transact("readonly", (store) => store.getAll());
  }

  /** Puts a message last, unless one with its id is there already. */
  async add(message: Outgoing): Promise<void> {
    await this.#change(message.id, (store, found) => found ?? store.add(message));
  }

  async refuse(id: string, refusal: string): Promise<void> {
    await this.#change(id, (_, found) => found?.update({ ...found.value, refusal }));
  }

  async remove(id: string): Promise<void> {
    await this.#change(id, (_, found) => found?.delete());
  }

  #change(id: string, change: (store: IDBObjectStore, found: IDBCursorWithValue | null) => void) {
    return this.#transact("readwrite", (store) => {
      const search = store.index("id").openCursor(id);
      search.onsuccess = () => change(store, search.result);
      return search;
    });
  }

  /** Returns a request's result once its transaction has committed. */
  async #transact<T>(mode: IDBTransactionMode, ask: (store: IDBObjectStore) => IDBRequest<T>): Promise<T> {
    try {
      this.#database ??= this.#open();
      const transaction = (await this.#database).transaction(STORE, mode);
      const request = ask(transaction.objectStore(STORE));
      return await new Promise((resolve, reject) => {
        transaction.oncomplete = () => resolve(request.result);
        transaction.onabort = () => reject(transaction.error);
      });
    } catch (cause) {
      this.#database = undefined; // A browser may close a connection, so the next call opens another.
      throw new Error("the browser's storage is full or blocked", { cause });
    }
  }

  #open(): Promise<IDBDatabase> {
    return new Promise((resolve, reject) => {
      const request = indexedDB.open(this.#name);
      request.onupgradeneeded = () =>
        request.result.createObjectStore(STORE, { autoIncrement: true }).createIndex("id", "id");
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  }
}
