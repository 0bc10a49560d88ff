import { onTestFinished } from 'vitest';
import { timedScenario } from './timed.ts';

/** A timed scenario whose input `rows` reads a stand-in API. `loadAt` gives its run, once any that follow have ended. */
export async function reading(starting, input, more = {}) {
  const api = await starting;
  onTestFinished(() => api.stop());
  const project = (changed) => ({ inputs: { rows: { connection: 'api', ...input, ...changed } }, ...more });
  const app = await timedScenario(project(), { api: api.settings });
  async function loadAt(time) {
    app.setTime(time);
    const run = await app.load();
    await app.idle();
    return run;
  }
  return Object.assign(app, { api, loadAt, editInput: (changed) => app.edit(project(changed)) });
}
