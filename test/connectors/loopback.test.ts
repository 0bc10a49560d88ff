import { expect, test } from 'vitest';
import { isLoopback } from '../../shared/connectors/loopback.ts';

test.each(['localhost', 'LocalHost', '127.0.0.1', '127.8.255.10', '::1', '[::1]'])('%s is loopback', (host) => {
  expect(isLoopback(host)).toBe(true);
});

test.each(['', 'localhost.example', '127.0.0.1.example', '127.0.0.999', '192.0.2.1', '::10', 'localhost\n'])(
  '%j is not loopback',
  (host) => expect(isLoopback(host)).toBe(false),
);
