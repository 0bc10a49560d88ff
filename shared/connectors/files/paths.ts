import { Refused } from '../../base/errors.ts';

/** Whether a file system, or a service that tidies URLs, would take the path to mean somewhere further up. */
export function climbs(path: string): boolean {
  return /(^|[/\\])\.\.([/\\]|$)/.test(path);
}

/** Returns the path, unless it would leave the connection's root. */
export function checkPath(path: string, connection: string): string {
  if (!climbs(path) && !path.startsWith('/') && !path.includes('\0')) return path;
  throw new Refused('BAD_PATH', `Connection ${connection}: the path ${JSON.stringify(path)} leaves its folder`, {
    hint: 'Write the path from the root of the connection, with no ".." and no slash in front.',
  });
}

/** What stands before the names in a folder: nothing for the root, otherwise the folder and one slash. */
export function folderPrefix(folder: string): string {
  return folder === '' || folder.endsWith('/') ? folder : `${folder}/`;
}

/** `prefix` is empty or ends in a slash. */
export function splitPath(path: string): { prefix: string; name: string } {
  const start = path.lastIndexOf('/') + 1;
  return { prefix: path.slice(0, start), name: path.slice(start) };
}

/** Whether two absolute folders are the same, or one holds the other. */
export function overlap(folder: string, other: string, separator = '/'): boolean {
  const [one = '', two = ''] = [folder, other].map((path) => (path.endsWith(separator) ? path : path + separator));
  return one.startsWith(two) || two.startsWith(one);
}

/** Bytes that aren't UTF-8 are replaced when a name is listed, and the file can't be opened by the result. */
export function hasBadName(path: string): boolean {
  return path.includes('\uFFFD');
}
