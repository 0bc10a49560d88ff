import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { getMimeType } from 'hono/utils/mime';
import { Failed, Refused } from '../base/errors.ts';

/** An asset's name holds a hash of its contents, so it never changes. */
export async function consoleAsset(directory: string, name: string): Promise<Response> {
  const type = /^\w[\w.-]*$/.test(name) ? getMimeType(name) : undefined;
  const bytes = type && (await readFile(join(directory, 'assets', name)).catch(() => undefined));
  if (!type || !bytes) throw new Refused('UNKNOWN_ROUTE', 'The console has no such file', { hint: 'Reload the page.' });
  return new Response(bytes, { headers: { 'content-type': type, 'cache-control': 'max-age=31536000, immutable' } });
}

/** Every page of the console is this one file. */
export async function consolePage(directory: string): Promise<Response> {
  const html = await readFile(join(directory, 'index.html')).catch((cause) => {
    throw new Failed('CONSOLE_MISSING', 'The console has not been built', { cause, hint: 'Run "npm run build".' });
  });
  return new Response(html, { headers: { 'content-type': 'text/html; charset=utf-8' } });
}
