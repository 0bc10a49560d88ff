import { expect, it } from 'vitest';
import { csv, inbox, messageIn, scenario } from '../../support/scenario.ts';
import { command } from '../../support/scenario-command.ts';

const mail = { type: 'email', to: 'ops@example.com', subject: 'Loaded' };
const tidy = (environments) => ({ type: 'delete', environments });
const EMAILS = 'emails are not recalled';

it.each([
  ['an email', { mail }, [EMAILS]],
  ['two emails', { mail, again: mail }, [EMAILS]],
  [
    'a delete and an email',
    { tidy: tidy('staging'), mail },
    [`a file that was deleted is loaded again only once it is put back; ${EMAILS}`],
  ],
  ["another environment's delete", { tidy: tidy('production') }, []],
])('says what an undo leaves of %s', async (_, actions, staying) => {
  const app = await scenario({ inputs: { rows: inbox() }, actions });
  app.put('a.csv', csv(1));
  const { messages } = await command(app, `dogear undo ${(await app.load()).id}`);
  expect(messages.filter(({ code }) => code === 'ACTIONS_STAY').map(({ text }) => text)).toEqual(
    staying.map((text) => `Its actions stay done: ${text}`),
  );
});

it('still warns of actions that have been removed since', async () => {
  const app = await scenario({ inputs: { rows: inbox() }, actions: { mail } });
  app.put('a.csv', csv(1));
  const { id } = await app.load();
  await app.edit({ inputs: { rows: inbox() } });
  expect(messageIn(await command(app, `dogear undo ${id}`), 'ACTIONS_STAY').text).toContain('had then');
});
