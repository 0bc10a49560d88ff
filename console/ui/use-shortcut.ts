import { useEffect, useEffectEvent } from 'react';

/** A key for the whole page. Without Ctrl or ⌘, it is left alone while a person is typing. */
export function useShortcut(key: string, act: () => unknown, { withCommand = false } = {}): void {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const isTyping = (event.target as Element).matches('input, textarea, select');
    if (event.key !== key || (event.ctrlKey || event.metaKey) !== withCommand || (isTyping && !withCommand)) return;
    event.preventDefault();
    act();
  });
  useEffect(() => {
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}
