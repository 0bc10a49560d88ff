/** Ends a hint that has an output emptied. A Reset would repeat rows in the input's other appended outputs. */
export const LOAD_AGAIN = 'load it again with "dogear refresh PIPELINE --output NAME"';
