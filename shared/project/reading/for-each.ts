import { isMap, own } from '../../base/maps.ts';
import { forEach } from '../schema/project-file.ts';
import { suggest } from '../suggest.ts';
import type { Place, SettingPath } from './findings.ts';
import { validate } from './validate.ts';

type Item = string | Record<string, unknown>;

/** One pipeline, as written, with `${each}` filled in. */
export interface Expansion {
  name: string;
  raw: unknown;
  place: Place;
}

const EACH = /\$\$\{|\$\{each(?:\.(\w+))?\}/g;

/** The pipelines that one entry under `pipelines` stands for. Each item's is named `<entry>_<item>`. */
export function expandForEach(entry: string, raw: unknown, file: Place): Expansion[] {
  const placeOf = (name: string): Place => file.part(`pipeline ${name}`, ['pipelines', entry], { pipeline: name });
  if (!isMap(raw) || raw.forEach === undefined) return [{ name: entry, raw, place: placeOf(entry) }];
  const { forEach: list, ...definition } = raw;
  const items = validate(forEach, list, placeOf(entry).part(`"forEach" of pipeline ${entry}`, ['forEach']));

  return (items ?? []).flatMap((item, index) => {
    const label = labelOf(item);
    if (label === undefined) {
      const hint = 'Give the item a "name" or a "table".';
      placeOf(entry).at('forEach', index).error('MISSING_SETTING', 'has a "forEach" item with no name', hint);
      return [];
    }
    const suffix = label.replace(/[^\w-]+/g, '_');
    const place = placeOf(`${entry}_${suffix}`);
    const filled = fillEach(definition, item, place, []) as Record<string, unknown>;
    // A former name of the whole entry stands for one former name per item.
    if (definition.formerly != null) {
      filled.formerly = [definition.formerly]
        .flat()
        .flatMap((name) =>
          typeof name !== 'string' || name.includes('${each')
            ? (fillEach(name, item, place, []) ?? [])
            : `${name}_${suffix}`,
        );
    }
    return [{ name: `${entry}_${suffix}`, raw: filled, place }];
  });
}

function labelOf(item: Item): string | undefined {
  const label = typeof item === 'string' ? item : (item.name ?? item.table);
  return typeof label === 'string' || typeof label === 'number' ? String(label) : undefined;
}

/** An item is part of the project file, so it is put in as written. A setting that is only `${each.key}` takes lists too. */
function fillEach(value: unknown, item: Item, place: Place, path: SettingPath): unknown {
  if (Array.isArray(value)) return value.map((inner, index) => fillEach(inner, item, place, [...path, index]));
  if (isMap(value)) {
    const entries = Object.entries(value).map(([key, inner]) => [key, fillEach(inner, item, place, [...path, key])]);
    return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
  }
  if (typeof value !== 'string') return value;

  const fields = typeof item === 'string' ? {} : item;
  const field = (key: string | undefined, whole: boolean): unknown => {
    const found = key === undefined ? labelOf(item) : own(fields, key);
    if (whole ? found !== undefined : found !== undefined && typeof found !== 'object') return found;
    const hint =
      found === undefined ? suggest(key ?? '', Object.keys(fields), 'Use ${each}.') : 'Make it a single value.';
    place.at(...path).error('UNKNOWN_VARIABLE', `has no text for \${each.${key}} in its "forEach" item`, hint);
    return '';
  };
  const whole = /^\$\{each(?:\.(\w+))?\}$/.exec(value);
  // An item leaves a setting out by giving null.
  if (whole) return field(whole[1], true) ?? undefined;
  return value.replace(EACH, (text, key: string | undefined) => (text === '$${' ? text : String(field(key, false))));
}
