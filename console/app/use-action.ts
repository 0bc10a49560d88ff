import { useState } from 'react';
import { asDogearError, type DogearError } from '../../shared/base/errors.ts';
import { refreshAll } from './use-query.ts';

export interface Action {
  busy: boolean;
  error?: DogearError;
  perform(work: () => Promise<unknown>): Promise<void>;
  clear(): void;
}

/** Something that a person asks for: whether it is under way, and why it failed. */
export function useAction(): Action {
  const [state, setState] = useState<Pick<Action, 'busy' | 'error'>>({ busy: false });
  return {
    ...state,
    clear: () => setState({ busy: false }),
    async perform(work) {
      if (state.busy) return;
      setState({ busy: true });
      try {
        await work();
        setState({ busy: false });
      } catch (error) {
        setState({ busy: false, error: asDogearError(error) });
      }
      refreshAll();
    },
  };
}
