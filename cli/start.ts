import { main } from './main.ts';
import { flush } from './terminal.ts';

// The SDKs announce their own deprecations, which a user of the command can do nothing about.
if (!process.argv.includes('--debug')) process.removeAllListeners('warning');
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

void main(process.argv.slice(2)).then(async (exitCode) => {
  await flush();
  // A driver's idle connection would otherwise keep the process alive.
  process.exit(exitCode);
});
