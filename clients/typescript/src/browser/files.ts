import type { Attachment } from "../protocol.js";

/** How many MiB of files turngate takes in one message of a page. */
const MOST_MIB = 10;
/** How many bytes are passed to one call as its arguments. */
const SLICE = 8192;

/** Reads files. It refuses too large ones unread, since a server may cut their upload off without a reason. */
export async function attachmentsOf(files: File[]): Promise<Attachment[]> {
  const size = files.reduce((sum, file) => sum + file.size, 0);
  if (size > MOST_MIB * 2 ** 20) throw new RangeError(`the files of one message may have ${MOST_MIB} MiB together`);
  return Promise.all(files.map(attachmentOf));
}

async function attachmentOf(file: File): Promise<Attachment> {
  return { type: file.type || "application/octet-stream", name: file.name, data: await base64Of(file) };
}

export async function base64Of(file: Blob): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  let binary = "";
  for (let start = 0; start < bytes.length; start += SLICE) {
    binary += String.fromCharCode(...bytes.subarray(start, start + SLICE));
  }
  return btoa(binary);
}
