/** One way of writing a string. */
export interface StringForm {
  /** Matches the opening, prefix included. The first group is also what closes it. */
  open: RegExp;
  /** `doubled`: a quote is written twice. `backslash`: that, or a backslash, escapes. `none`: nothing does. */
  escapes: 'doubled' | 'backslash' | 'none';
  /** The text is encoded in some way, as in x'1F', so only a plain value may stand in it. */
  encoded?: boolean;
}

/** What must be known of a system's SQL to put a value into it safely. Every pattern is sticky. */
export interface SqlSyntax {
  quoteName(name: string): string;
  quoteText(text: string): string;
  /** The text as it is written between these quotes, in a string where backslashes escape. */
  escapeText(text: string, quote: string): string;
  booleans: { true: string; false: string };
  strings: StringForm[];
  quotedName: RegExp;
  lineComment: RegExp;
  blockComment: { open: RegExp; nests: boolean };
  /** `escape` is the character that LIKE uses when no ESCAPE clause names one. */
  like: { wildcards: string; escape?: string };
}

function doubling(open: string, close = open): (text: string) => string {
  return (text) => `${open}${text.replaceAll(close, close + close)}${close}`;
}

// Doubling the quote keeps the string whole even on a server that is set to ignore backslashes.
function escapeText(text: string, quote: string): string {
  return text.replaceAll('\\', '\\\\').replaceAll(quote, quote + quote);
}

function escapeForBigQuery(text: string): string {
  return text
    .replace(/[\\'"`]/g, '\\$&')
    .replaceAll('\n', '\\n')
    .replaceAll('\r', '\\r');
}

const standard: SqlSyntax = {
  quoteName: doubling('"'),
  quoteText: doubling("'"),
  escapeText,
  booleans: { true: 'TRUE', false: 'FALSE' },
  strings: [
    { open: /(?:[xb]|u&)(')/iy, escapes: 'doubled', encoded: true },
    { open: /e(')/iy, escapes: 'backslash' },
    { open: /n?(')/iy, escapes: 'doubled' },
    { open: /(\$(?:[\p{L}_][\p{L}\d_]*)?\$)/uy, escapes: 'none' },
  ],
  quotedName: /"(?:[^"]|"")*"/y,
  lineComment: /--[^\r\n]*/y,
  blockComment: { open: /\/\*/y, nests: true },
  like: { wildcards: '%_' },
};

export const sqlSyntax: Record<'postgres' | 'mysql' | 'sqlserver' | 'bigquery' | 'sqlite' | 'duckdb', SqlSyntax> = {
  duckdb: standard,
  postgres: {
    ...standard,
    // An E string means the same whatever standard_conforming_strings is.
    quoteText: (text) => `${text.includes('\\') ? 'E' : ''}'${escapeText(text, "'")}'`,
    like: { wildcards: '%_', escape: '\\' },
  },
  sqlite: {
    ...standard,
    strings: [
      { open: /x(')/iy, escapes: 'doubled', encoded: true },
      { open: /(')/y, escapes: 'doubled' },
    ],
    quotedName: /"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]/y,
    lineComment: /--[^\n]*/y,
    blockComment: { open: /\/\*/y, nests: false },
  },
  mysql: {
    ...standard,
    quoteName: doubling('`'),
    quoteText: (text) => `'${escapeText(text, "'")}'`,
    strings: [
      { open: /[xb](')/iy, escapes: 'doubled', encoded: true },
      { open: /n?(['"])/iy, escapes: 'backslash' },
    ],
    quotedName: /`(?:[^`]|``)*`/y,
    lineComment: /(?:#|--(?=\s|$))[^\n]*/y,
    blockComment: { open: /\/\*/y, nests: false },
    like: { wildcards: '%_', escape: '\\' },
  },
  sqlserver: {
    ...standard,
    quoteName: doubling('[', ']'),
    // The server drops a backslash along with the line break after it, so each such pair gets one to drop.
    quoteText: (text) => doubling("N'", "'")(text.replace(/\\(\r?\n)/g, '\\\\$1$1')),
    booleans: { true: '1', false: '0' },
    strings: [{ open: /n?(')/iy, escapes: 'doubled' }],
    quotedName: /"(?:[^"]|"")*"|\[(?:[^\]]|\]\])*\]/y,
    like: { wildcards: '%_[' },
  },
  bigquery: {
    ...standard,
    quoteName: (name) => `\`${escapeForBigQuery(name)}\``,
    quoteText: (text) => `'${escapeForBigQuery(text)}'`,
    escapeText: escapeForBigQuery,
    strings: [
      { open: /(?:rb?|br)('''|"""|['"])/iy, escapes: 'backslash', encoded: true },
      { open: /b?('''|"""|['"])/iy, escapes: 'backslash' },
    ],
    quotedName: /`(?:[^`\\]|\\.)*`/sy,
    lineComment: /(?:#|--)[^\r\n]*/y,
    blockComment: { open: /\/\*/y, nests: false },
    like: { wildcards: '%_', escape: '\\' },
  },
};

/** MySQL as a server with ANSI_QUOTES reads it: double quotes hold a name. */
export const mysqlWithAnsiQuotes: SqlSyntax = {
  ...sqlSyntax.mysql,
  strings: [
    { open: /[xb](')/iy, escapes: 'doubled', encoded: true },
    { open: /n?(')/iy, escapes: 'backslash' },
  ],
  quotedName: /`(?:[^`]|``)*`|"(?:[^"]|"")*"/y,
};
