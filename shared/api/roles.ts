import { Refused } from '../base/errors.ts';

/** Strongest first. Everyone with a role may read. Operators and changers each lack the other's rights. */
export const roles = ['admin', 'operator', 'changer', 'viewer'] as const;
export type Role = (typeof roles)[number];

/** Whether someone who holds these roles may do what any one of `needed` allows. */
export function allows(held: readonly Role[], needed: readonly Role[]): boolean {
  return held.some((role) => role === 'admin' || needed.includes(role) || needed.includes('viewer'));
}

export function requireRole(held: readonly Role[], needed: readonly Role[]): void {
  if (allows(held, needed)) return;
  const has = held.length === 0 ? 'no role' : held.join(' and ');
  throw new Refused('ROLE_NEEDED', `This needs the role ${needed.join(' or ')}, and you have ${has}`, {
    hint: `Ask to join the Cognito group ${needed[0]}s, or for IAM access to the API's /iam/${needed[0]}/ routes.`,
  });
}
