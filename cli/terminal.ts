// Results go to stdout, and everything said on the way to stderr. Callers neutralise users' text first.

let progressShown = false;
let lastNotice = '';

/** A reader that closes the pipe early, such as `head`, is no failure. */
function ignoreClosedPipe(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
}

function write(stream: NodeJS.WriteStream, lines: string[]): void {
  if (lines.length === 0) return;
  clearProgress();
  if (!stream.listeners('error').includes(ignoreClosedPipe)) stream.on('error', ignoreClosedPipe);
  stream.write(`${lines.join('\n')}\n`);
}

export function print(lines: string[]): void {
  write(process.stdout, lines);
}

export function printAside(lines: string[]): void {
  write(process.stderr, lines);
}

/** Says why nothing is happening, once, whether or not there is a terminal. */
export function notice(text: string): void {
  if (text !== lastNotice) printAside([text]);
  lastNotice = text;
}

/** One line that is redrawn in place, and only on a terminal. */
export function showProgress(text: string): void {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb') return;
  process.stderr.write(`\r${text.slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`);
  progressShown = true;
}

export function clearProgress(): void {
  if (progressShown) process.stderr.write('\r\x1b[K');
  progressShown = false;
}

export function canAsk(): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true;
}

/** Ctrl-C and Ctrl-D give an empty answer. */
export async function ask(question: string): Promise<string> {
  const { createInterface } = await import('node:readline');
  const reader = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise((resolve) => {
    const abandon = (): void => {
      printAside(['']);
      resolve('');
    };
    reader.once('close', abandon);
    reader.question(question, (answer) => {
      reader.off('close', abandon).close();
      resolve(answer.trim());
    });
  });
}

/** Resolves once all that was printed has left the process. */
export async function flush(): Promise<void> {
  const busy = [process.stdout, process.stderr].filter((stream) => stream.writableLength > 0);
  await Promise.all(busy.map((stream) => new Promise((resolve) => stream.write('', resolve))));
}
