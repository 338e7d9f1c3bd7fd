// Reads a file that is to go into a message as text.

const MAX_BYTES = 4 << 20; // the server's usual limit for a request, and more than any context

function encodingOf(bytes) {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  return "utf-8";
}

function decode(bytes) {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}

export async function readAttachment(file) {
  const refusal = (reason) => new Error(`${file.name} ${reason}`);
  if (file.size > MAX_BYTES) throw refusal("is over 4 MiB. Attach a part of it.");
  const buffer = await file.arrayBuffer().catch(() => {
    throw refusal("cannot be read. If it is a folder, attach the files in it.");
  });
  const text = decode(new Uint8Array(buffer));
  if (text === null || text.includes("\0") || text.startsWith("%PDF-")) {
    throw refusal("is not text in UTF-8 or UTF-16. Save its text as UTF-8, and attach that.");
  }
  if (!text.trim()) throw refusal("is empty.");
  return { name: file.name, text: text.replace(/\r\n?/g, "\n").trimEnd() };
}
