import type { ReactNode } from 'react';
import type { Values } from '../../shared/base/scope.ts';
import type { Pipeline } from '../../shared/project/model.ts';
import { SelectField, TextField } from './fields.tsx';

/** Each parameter's default, or its first choice. */
export function firstValues(pipeline: Pipeline, names = Object.keys(pipeline.parameters)): Values {
  return Object.fromEntries(
    names.flatMap((name) => {
      const value = pipeline.parameters[name]?.default ?? pipeline.parameters[name]?.choices?.[0];
      return value === undefined ? [] : [[name, value]];
    }),
  );
}

interface ParameterFieldsProps {
  pipeline: Pipeline;
  names?: string[];
  values: Values;
  onChange(values: Values): void;
}

export function ParameterFields({ pipeline, names, values, onChange }: ParameterFieldsProps): ReactNode {
  const asked = Object.entries(pipeline.parameters).filter(([name]) => names?.includes(name) ?? true);
  return asked.map(([name, { type, choices = type === 'boolean' ? ['true', 'false'] : undefined }]) => {
    const field = {
      label: name,
      value: values[name] ?? '',
      help: pipeline.splitBy.includes(name) && 'Each value has its own bookmark.',
      onChange: (value: string) => onChange({ ...values, [name]: value }),
    };
    if (choices) return <SelectField key={name} choices={choices} {...field} />;
    return <TextField key={name} type={type === 'date' ? 'date' : 'text'} {...field} />;
  });
}
