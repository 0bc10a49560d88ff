import { Refused } from '../../base/errors.ts';
import type { WindowInput } from '../../project/model.ts';

type System = WindowInput['request']['system'];

export type RequestFor<Wanted extends System> = Extract<WindowInput['request'], { system: Wanted }>;

export function requestFor<Wanted extends System>(system: Wanted, input: WindowInput): RequestFor<Wanted> {
  if (input.request.system === system) return input.request as RequestFor<Wanted>;
  throw new Refused('WRONG_CONNECTION_TYPE', `Connection ${input.connection} is of type ${system}`, {
    node: input.name,
    hint: `This input needs a connection of type ${input.request.system}.`,
  });
}
