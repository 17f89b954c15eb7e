// Edits the sections of a WebAssembly module. Binaryen could, but loading it would be most of each build.

const section = { memory: 5, start: 8, data: 11, dataCount: 12 };
const pageSize = 65536;

/** Data is cut into pieces of this size, and those that contain only zeros are left out. */
const pieceSize = 1024;

/**
 * Returns the module with these bytes as its memory. Its own data and its start function go:
 * the bytes already contain what they did.
 * @param {Uint8Array} module
 * @param {Uint8Array} memory
 */
export function withMemory(module, memory) {
  const parts = [module.subarray(0, 8)];
  const add = (/** @type {number} */ id, /** @type {Uint8Array} */ body) =>
    parts.push(Uint8Array.of(id, ...leb(body.length)), body);
  for (let at = 8; at < module.length; ) {
    const id = Number(module[at++]);
    let size = 0;
    for (let shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
      byte = Number(module[at++]);
      size |= (byte & 0x7f) << shift;
    }
    if (id === section.memory) add(id, Uint8Array.of(1, 0, ...leb(memory.length / pageSize)));
    else if (id === section.data) add(id, segments(memory));
    else if (id !== section.start && id !== section.dataCount) add(id, module.subarray(at, at + size));
    at += size;
  }
  return Buffer.concat(parts);
}

/** @param {Uint8Array} memory */
function segments(memory) {
  const isUsed = (/** @type {number} */ at) => memory.subarray(at, at + pieceSize).some((byte) => byte !== 0);
  const [active, i32Const, end] = [0, 0x41, 0x0b];
  const parts = [];
  for (let at = 0; at < memory.length; at += pieceSize) {
    const from = at;
    while (isUsed(at)) at += pieceSize;
    if (at > from)
      parts.push(Uint8Array.of(active, i32Const, ...leb(from), end, ...leb(at - from)), memory.subarray(from, at));
  }
  return Buffer.concat([Uint8Array.from(leb(parts.length / 2)), ...parts]);
}

/**
 * Encodes a number so that it reads the same as signed and as unsigned LEB128.
 * @param {number} n
 * @returns {number[]}
 */
function leb(n) {
  return n < 0x40 ? [n] : [(n & 0x7f) | 0x80, ...leb(n >>> 7)];
}
