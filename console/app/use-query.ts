import { useEffect, useEffectEvent, useState } from 'react';
import { type CallName, call, type RequestOf, type ResultOf } from '../../shared/api/calls.ts';
import { asDogearError, type DogearError } from '../../shared/base/errors.ts';
import { api } from './api.ts';

export interface Query<T> {
  data?: T;
  error?: DogearError;
  /** `data` answers an earlier request, and is shown until the new answer comes. */
  stale?: boolean;
}

const USUAL_PAUSE_MS = 4000;
const refreshes = new EventTarget();

/** Makes everything on the page ask again. */
export function refreshAll(): void {
  refreshes.dispatchEvent(new Event('refresh'));
}

/** Calls `load` now, after each pause that it returns, and on `refreshAll`. A hidden tab asks for nothing. */
function keepLoading(load: (isLatest: () => boolean) => Promise<number | undefined>): () => void {
  let timer: number | undefined;
  let turn = 0;
  const again = async (): Promise<void> => {
    clearTimeout(timer);
    if (document.hidden && turn > 0) return;
    const mine = ++turn;
    const pause = await load(() => mine === turn);
    if (mine === turn && pause !== undefined) timer = window.setTimeout(again, pause);
  };
  const listening = new AbortController();
  refreshes.addEventListener('refresh', again, listening);
  document.addEventListener('visibilitychange', again, listening);
  again();
  return () => {
    turn++;
    clearTimeout(timer);
    listening.abort();
  };
}

/** A call's result, kept up to date. `pauseAfter` may return undefined to stop. A null request asks nothing. */
export function useQuery<Name extends CallName>(
  name: Name,
  request: RequestOf<Name> | null,
  pauseAfter: (data: ResultOf<Name>) => number | undefined = () => USUAL_PAUSE_MS,
): Query<ResultOf<Name>> {
  const key = JSON.stringify(request);
  const [answer, setAnswer] = useState<Query<ResultOf<Name>> & { key?: string; json?: string }>({});
  const pause = useEffectEvent(pauseAfter);
  useEffect(() => {
    if (key === 'null') return;
    return keepLoading(async (isLatest) => {
      try {
        const data = (await call(api, name, JSON.parse(key))) as ResultOf<Name>;
        const json = JSON.stringify(data);
        if (isLatest()) setAnswer((old) => (old.key === key && old.json === json ? old : { key, json, data }));
        return pause(data);
      } catch (error) {
        const failed = { key, error: asDogearError(error) };
        if (isLatest()) setAnswer((old) => ({ ...failed, data: old.key === key ? old.data : undefined }));
        return USUAL_PAUSE_MS;
      }
    });
  }, [name, key]);
  if (key === 'null') return {};
  return answer.key === key ? answer : { data: answer.data, stale: true };
}
