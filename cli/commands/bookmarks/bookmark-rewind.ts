import type { CommandSpec } from '../../command.ts';
import { type ChangeOptions, changeOptions, makeChange } from './make-change.ts';

const bookmarkRewind: CommandSpec<[pipeline: string], ChangeOptions & { to: string }> = {
  arguments: '<pipeline>',
  summary: "Put a value's bookmarks back to where an earlier run left them",
  options: [{ flags: '--to <run>', help: 'The id of that run', required: true }, ...changeOptions],
  run(context, [pipeline], options) {
    return makeChange(context, { ...context.ref(pipeline), change: { kind: 'rewind', to: options.to } }, options);
  },
};

export default bookmarkRewind;
