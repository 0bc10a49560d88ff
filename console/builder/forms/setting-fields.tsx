import { type ReactNode, useState } from 'react';
import { parse, stringify } from 'yaml';
import { Choice, LinesField, SelectField, TextField } from '../../ui/fields.tsx';
import type { FormSchema } from './form-schemas.ts';

export interface SettingProps {
  label: string;
  schema: FormSchema;
  value: unknown;
  /** Names to pick from, where the schema only says text. */
  choices?: string[];
  onChange(value: unknown): void;
}

const LONG_TEXT = ['Query', 'Where', 'Body'];

export const variantsOf = (schema: FormSchema): FormSchema[] => schema.anyOf?.flatMap(variantsOf) ?? [schema];
export const helpOf = ({ description }: FormSchema): string | undefined => description?.replaceAll('`', '');

/** Shows the text as typed, such as a half-written line, until something else changes the value. */
function useTyping(
  props: SettingProps,
  print: (value: unknown) => string,
  read: (text: string) => unknown,
): { value: string; onChange(text: string): void } {
  const [typed, setTyped] = useState<{ text: string; printed: string }>();
  const printed = print(props.value);
  return {
    value: typed?.printed === printed ? typed.text : printed,
    onChange(text) {
      const value = read(text);
      setTyped({ text, printed: print(value) });
      props.onChange(value);
    },
  };
}

function ListSetting(props: SettingProps): ReactNode {
  const takesOne = variantsOf(props.schema).some(({ type }) => type !== 'array');
  const read = (text: string): unknown => {
    const items = text
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean);
    return items.length > (takesOne ? 1 : 0) ? items : items[0];
  };
  const typing = useTyping(props, (value) => [value ?? []].flat().join('\n'), read);
  return <LinesField label={props.label} help={`${helpOf(props.schema) ?? ''} One per line.`} rows={1} {...typing} />;
}

function MapSetting(props: SettingProps): ReactNode {
  const [isBroken, setBroken] = useState(false);
  const read = (text: string): unknown => {
    try {
      const map = parse(text, { schema: 'failsafe', logLevel: 'error' }) || undefined;
      const isMap = map === undefined || (typeof map === 'object' && !Array.isArray(map));
      setBroken(!isMap);
      return isMap ? map : props.value;
    } catch {
      setBroken(true);
      return props.value;
    }
  };
  const typing = useTyping(props, (value) => (value == null ? '' : stringify(value, { lineWidth: 0 }).trim()), read);
  const help = `${helpOf(props.schema) ?? ''} One "name: value" per line.`;
  return <LinesField label={props.label} help={help} aria-invalid={isBroken} rows={1} {...typing} />;
}

function TextSetting(props: SettingProps): ReactNode {
  const { label, schema } = props;
  const types = variantsOf(schema).map(({ type }) => type);
  const read = (text: string): unknown => {
    if (types.includes('string')) return text || undefined;
    if (/^(true|false|\d{1,15})$/.test(text)) return JSON.parse(text);
    return text || undefined;
  };
  const typing = useTyping(
    props,
    (value) => (typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '')),
    read,
  );
  const field = { label, help: helpOf(schema), placeholder: schema.default?.toString(), className: 'mono', ...typing };
  return LONG_TEXT.includes(label) ? <LinesField {...field} /> : <TextField {...field} />;
}

/** The control for a setting that holds no settings of its own. */
export function SettingField(props: SettingProps): ReactNode {
  const { label, schema, value, choices = schema.enum, onChange } = props;
  const help = helpOf(schema);
  if (choices) {
    const blank = schema.default === undefined ? 'Left out' : `Default: ${schema.default}`;
    return (
      <SelectField
        label={label}
        help={help}
        choices={choices}
        blank={blank}
        value={String(value ?? '')}
        onChange={(text) => onChange(text || undefined)}
      />
    );
  }
  if (schema.type === 'boolean') {
    const toggle = (checked: boolean): void => onChange(checked === schema.default ? undefined : checked);
    return <Choice label={label} help={help} checked={(value ?? schema.default) === true} onChange={toggle} />;
  }
  if (schema.type === 'object') return <MapSetting {...props} />;
  return variantsOf(schema).some(({ type }) => type === 'array') ? (
    <ListSetting {...props} />
  ) : (
    <TextSetting {...props} />
  );
}
