// Node 20 optimises every function that has run for a moment. On a few cores that takes more from a run than it gives
// back, so the command has it wait for those that run for longer. Later versions have no such flag.

import { setFlagsFromString } from 'node:v8';

const [USUAL_BUDGET, PATIENT_BUDGET] = [67_584, 1_000_000];
const HAS_BUDGET = process.versions.v8.startsWith('11.3.');
let isLoading = false;

/** Bytecode, Node's own too, is accepted only under the usual flags. They hold during `load`, and no longer. */
export function withUsualFlags<T>(load: () => T): T {
  if (isLoading || !HAS_BUDGET) return load();
  isLoading = true;
  setFlagsFromString(`--interrupt-budget=${USUAL_BUDGET}`);
  try {
    return load();
  } finally {
    isLoading = false;
    setFlagsFromString(`--interrupt-budget=${PATIENT_BUDGET}`);
  }
}
