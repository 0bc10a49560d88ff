import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { Refused, reasonOf } from '../../shared/base/errors.ts';
import { shellWord } from '../../shared/base/scope.ts';
import { type CommandSpec, outcome } from '../command.ts';
import { packageRoot } from '../package-root.ts';
import { indented } from '../show/text.ts';

/** The example's database is made from this script. */
const SCRIPT = 'shop.sql';
const DATABASE = 'shop.db';

const init: CommandSpec<[directory?: string]> = {
  arguments: '[dir]',
  summary: 'Write a commented project with sample data, ready to run',
  async run(_context, [directory = '.']) {
    const example = join(packageRoot(), 'examples/local');
    const copies = ['dogear.yaml', ...filesBelow(example, 'incoming')];
    const files = [...copies, DATABASE];
    const taken = files.find((file) => existsSync(join(directory, file)));
    if (taken !== undefined) {
      throw new Refused('ALREADY_EXISTS', `${join(directory, taken)} already exists, so nothing was written`, {
        hint: 'Name a new folder, as in "dogear init demo".',
      });
    }

    try {
      for (const file of copies) {
        const text = readFileSync(join(example, file), 'utf8');
        mkdirSync(dirname(join(directory, file)), { recursive: true });
        writeFileSync(
          join(directory, file),
          text.replace(/(?<=\$schema=).*/, () => schemaPath(directory)),
          { flag: 'wx' },
        );
      }
      await createDatabase(join(directory, DATABASE), readFileSync(join(example, SCRIPT), 'utf8'));
      ignoreState(join(directory, '.gitignore'));
    } catch (cause) {
      const hint = 'Name a folder that you may write to.';
      throw new Refused('CANNOT_WRITE', `Can't write a project in ${directory}: ${reasonOf(cause)}`, { hint, cause });
    }
    return outcome(
      { directory: resolve(directory), files, messages: [] },
      (shown) => [`Wrote a project in ${shown.directory}:`, ...indented(shown.files)],
      { next: `${directory === '.' ? '' : `cd ${shellWord(directory)} && `}dogear run orders` },
    );
  },
};

export default init;

function filesBelow(root: string, folder: string): string[] {
  const paths = readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' }).map((name) =>
    join(folder, name),
  );
  return paths.filter((path) => statSync(join(root, path)).isFile()).sort();
}

/** Relative if Dogear is installed in or beside the project, so that it holds on a colleague's machine too. */
function schemaPath(directory: string): string {
  const schema = join(packageRoot(), 'dist/dogear.schema.json');
  const near = relative(directory, schema).replaceAll('\\', '/');
  return /^(\.\.\/)*node_modules\//.test(near) ? `./${near}` : schema;
}

async function createDatabase(path: string, script: string): Promise<void> {
  const { default: Database } = await import('libsql');
  const database = new Database(resolve(path));
  database.exec(script);
  database.close();
}

function ignoreState(gitignore: string): void {
  const text = existsSync(gitignore) ? readFileSync(gitignore, 'utf8') : '';
  if (/^\/?\.dogear\/?\r?$/m.test(text)) return;
  appendFileSync(gitignore, `${text === '' || text.endsWith('\n') ? '' : '\n'}.dogear/\n`);
}
