// Keeps what is most telling of a text, within a number of bytes.

const encoder = new TextEncoder();
const size = (text: string): number => encoder.encode(text).length;

/** The most that a note of omitted lines takes. */
const noteSize = "[100000 lines omitted]\n".length;

/** Keeps the exception and the lines that led to it, and then the end of what the test printed. */
export function excerpt(trace: string, printed: string, limit: number): string {
  const lines = linesOf(trace);
  // Pytest marks an exception's lines with E. Of a chain, the last is the one that failed the test.
  const raised = lines.findLastIndex((line, i) => line.startsWith("E ") && !lines[i - 1]?.startsWith("E "));
  const room = limit - Math.min(size(printed), Math.floor(limit / 3));
  const kept = around(lines, Math.max(raised, 0), room);
  return kept + tail(linesOf(printed), limit - size(kept));
}

/** Keeps the end of what pytest printed, or else the start of the interpreter's report of a crash. */
export function lastWords(text: string, limit: number): string {
  const crash = text.lastIndexOf("Fatal Python error: ");
  if (crash < 0) return tail(linesOf(text), limit);
  // Pytest's own frames are most of that report.
  return around(
    linesOf(text.slice(crash)).filter((line) => !/\/(_pytest|pluggy)\//.test(line)),
    0,
    limit,
  );
}

function linesOf(text: string): string[] {
  return text.trim() === "" ? [] : text.toWellFormed().trimEnd().split("\n");
}

function tail(lines: string[], limit: number): string {
  return around(lines, lines.length - 1, limit);
}

/** Keeps one line, and as many of its neighbours as fit, on either side by turns. */
function around(lines: string[], centre: number, limit: number): string {
  const whole = lines.map((line) => `${line}\n`).join("");
  if (size(whole) <= limit) return whole;
  let room = limit - noteSize * (Number(centre > 0) + Number(centre < lines.length - 1));
  const longest = Math.floor(room / 2);
  const take = (index: number): string | undefined => {
    const line = lines[index];
    if (line === undefined) return undefined;
    const text = `${clip(line, longest)}\n`;
    if (size(text) > room) return undefined;
    room -= size(text);
    return text;
  };
  const before: string[] = [];
  const after: string[] = [];
  for (let grew = true; grew; ) {
    const [next, previous] = [take(centre + after.length), take(centre - before.length - 1)];
    if (next) after.push(next);
    if (previous) before.unshift(previous);
    grew = Boolean(next || previous);
  }
  const note = (count: number): string => (count > 0 ? `[${count} lines omitted]\n` : "");
  return [note(centre - before.length), ...before, ...after, note(lines.length - centre - after.length)].join("");
}

function clip(line: string, limit: number): string {
  if (size(line) <= limit) return line;
  // As a stream, the decoder withholds a character that the cut has split.
  return `${new TextDecoder().decode(encoder.encode(line).subarray(0, Math.max(limit - 4, 0)), { stream: true })}...`;
}
