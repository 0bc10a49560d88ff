import { isEqual } from 'es-toolkit';
import { type ReactNode, useState } from 'react';
import type { ProjectDraft } from '../../draft/draft.tsx';
import { setValue, type YamlPath } from '../../draft/yaml-edit.ts';
import { Button } from '../../ui/button.tsx';
import { Choice } from '../../ui/fields.tsx';
import { NameDialog } from '../../ui/name-dialog.tsx';
import { asMap } from '../graph/graph-nodes.ts';
import type { FormSchema } from './form-schemas.ts';
import { helpOf, SettingField, variantsOf } from './setting-fields.tsx';

interface FormProps {
  draft: ProjectDraft;
  path: YamlPath;
  schema: FormSchema;
  value: unknown;
  /** Names to pick from, by setting. */
  choices?: Record<string, string[]>;
}

type NamedProps = FormProps & { label: string };

/** These come first, in this order. The rest are folded away unless they are set. */
const USUAL = `type connection function from table query folder pattern path dataExtension target search records where
  select format mode bookmark column start fromDate startFrom lookback destination when to subject queue schedule
  environment environments choices parameters triggers database`.split(/\s+/);

/** Where the alternative to a usual setting is set, it is shown in that setting's place. */
const ALTERNATIVES: Record<string, string> = {
  table: 'query',
  query: 'table',
  column: 'columns',
  pattern: 'file',
  schedule: 'drop',
};

function labelOf(key: string): string {
  return key.charAt(0).toUpperCase() + key.slice(1).replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}

/** A map is changed key by key, so the comments on its other keys stay. */
function withValue(text: string, path: YamlPath, old: unknown, value: unknown): string {
  const [before, after] = [asMap(old), asMap(value)];
  if (before !== old || after !== value) return setValue(text, path, value);
  return Object.keys({ ...after, ...before })
    .filter((key) => !isEqual(before[key], after[key]))
    .reduce((edited, key) => setValue(edited, [...path, key], after[key]), text);
}

/** Settings that are switched on as a whole, such as `bookmark`. */
function OptionalSettings({ label, ...props }: NamedProps): ReactNode {
  const { draft, path, schema, value } = props;
  const variants = variantsOf(schema);
  const on = variants.some(({ type }) => type === 'boolean') ? true : {};
  const toggle = (checked: boolean): void => draft.edit((text) => setValue(text, path, checked ? on : undefined));
  return (
    <fieldset className="stack">
      <Choice label={label} help={on !== true && helpOf(schema)} checked={Boolean(value)} onChange={toggle} />
      {Boolean(value) && <SettingsForm {...props} schema={variants.find(({ properties }) => properties) ?? {}} />}
    </fieldset>
  );
}

/** A list of forms, such as triggers, or forms by name, such as parameters. */
function RepeatedSettings({ label, draft, path, schema, value }: NamedProps): ReactNode {
  const [naming, setNaming] = useState(false);
  const isList = schema.type === 'array';
  const entries = isList ? [...(Array.isArray(value) ? value : []).entries()] : Object.entries(asMap(value));
  const noun = label.toLowerCase().slice(0, -1);
  const add = (key: string | number): void => draft.edit((text) => setValue(text, [...path, key], {}));
  const remove = (key: string | number): void =>
    draft.edit((text) => setValue(text, entries.length > 1 ? [...path, key] : path, undefined));
  return (
    <div className="stack tight">
      <div className="row spread">
        <h3>{label}</h3>
        <Button small look="quiet" icon="plus" onClick={() => (isList ? add(entries.length) : setNaming(true))}>
          Add {noun}
        </Button>
      </div>
      {entries.map(([key, item]) => {
        const title = typeof key === 'number' ? `${noun} ${key + 1}` : key;
        return (
          <fieldset key={key} className="stack" aria-label={title}>
            <div className="row spread">
              <code>{title}</code>
              <Button small look="quiet" icon="trash" label={`Remove ${title}`} onClick={() => remove(key)} />
            </div>
            <SettingsForm draft={draft} path={[...path, key]} schema={itemSchema(schema) ?? {}} value={item} />
          </fieldset>
        );
      })}
      {naming && (
        <NameDialog
          title={`Add a ${noun}`}
          verb="Add"
          taken={Object.keys(asMap(value))}
          onName={add}
          onClose={() => setNaming(false)}
        />
      )}
    </div>
  );
}

function itemSchema({ items, additionalProperties }: FormSchema): FormSchema | undefined {
  const item = items ?? additionalProperties;
  return typeof item === 'object' && item.properties ? item : undefined;
}

function Setting({ name, parent }: { name: string; parent: FormProps }): ReactNode {
  const { draft } = parent;
  const schema = parent.schema.properties?.[name] ?? {};
  const props = { draft, schema, label: labelOf(name), path: [...parent.path, name], value: asMap(parent.value)[name] };
  if (itemSchema(schema)) return <RepeatedSettings {...props} />;
  if (variantsOf(schema).some(({ properties }) => properties)) return <OptionalSettings {...props} />;
  const change = (value: unknown): void => draft.edit((text) => withValue(text, props.path, props.value, value));
  return <SettingField {...props} choices={parent.choices?.[name]} onChange={change} />;
}

export function SettingsForm(props: FormProps): ReactNode {
  const names = Object.keys(props.schema.properties ?? {});
  // Decided once, so that a field doesn't move while it is typed in.
  const [written] = useState(Object.keys(asMap(props.value)));
  const usual = USUAL.flatMap((name) => written.find((other) => other === ALTERNATIVES[name]) ?? name);
  const first = [...new Set([...usual, ...written])].filter((name) => names.includes(name));
  const rest = names.filter((name) => !first.includes(name));
  const fields = (some: string[]): ReactNode => some.map((name) => <Setting key={name} name={name} parent={props} />);
  if (first.length === 0 || rest.length < 2) return fields([...first, ...rest]);
  return (
    <>
      {fields(first)}
      <details>
        <summary>{rest.length} more settings</summary>
        <div className="stack">{fields(rest)}</div>
      </details>
    </>
  );
}
