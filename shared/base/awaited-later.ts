/** Keeps a failure from counting as unhandled while the promise waits for its turn, or if that never comes. */
export function awaitedLater<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => undefined);
  return promise;
}
