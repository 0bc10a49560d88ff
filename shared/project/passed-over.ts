/** Folders in which a tool keeps unfinished work, its own records, or copies of files that are elsewhere too. */
const FOLDERS = [
  '_temporary',
  '__magic(?:_job-[^/]*)?',
  '_(?:task_)?tmp\\.[^/]*',
  '_impala_insert_staging',
  '_delta_log',
  '_spark_metadata',
  '_rejected',
  '[#@]recycle',
  '[#~]snapshot',
  '@Recently-Snapshot',
  '@eaDir',
  '\\$RECYCLE\\.BIN',
  'System Volume Information',
  'DfsrPrivate',
  '__MACOSX',
];

/** Lock files, editors' backups, unfinished downloads, and the markers that jobs and desktops leave. */
const FILES = [
  '~\\$[^/]*',
  '[^/]*~',
  '[^/]*\\.(?:crdownload|partial|_COPYING_)',
  '_SUCCESS',
  '_(?:common_)?metadata',
  '_(?:started|committed)_[^/]*',
  'Thumbs\\.db',
  'desktop\\.ini',
];

const kindsOf = (names: string[], end: string): { inPath: string; inPattern: RegExp }[] =>
  names.map((name) => ({
    inPath: `${name}${end}`,
    inPattern: new RegExp(`(?:^|[/{,(|])${name}(?:$|[/},)|*])`, 'i'),
  }));
const KINDS = [...kindsOf(FOLDERS, '/'), ...kindsOf(FILES, '$')];

/** Tells the paths below an input's folder that are no data, other than the kinds that its pattern names. */
export function passedOverBy(pattern = ''): (path: string) => boolean {
  const written = pattern.replaceAll('\\', '');
  const kinds = KINDS.filter(({ inPattern }) => !inPattern.test(written)).map(({ inPath }) => inPath);
  const test = new RegExp(`(?:^|/)(?:${kinds.join('|')})`, 'i');
  return (path) => test.test(path);
}
