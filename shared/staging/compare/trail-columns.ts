/** In a trail: true for a row whose key is to leave the output. */
export const LEAVES = 'dogear leaves';
/** In a trail of a file's rows: the file, or a member of it after a slash. */
export const FROM_FILE = 'dogear file';
