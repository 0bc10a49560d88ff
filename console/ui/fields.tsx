import { type ComponentProps, type ReactNode, useId } from 'react';

interface Labelled {
  label: string;
  help?: ReactNode;
}

type Controlled<Tag extends 'input' | 'select' | 'textarea'> = Labelled &
  Omit<ComponentProps<Tag>, 'onChange' | 'value'> & { value: string; onChange(value: string): void };

function Field({ label, help, control }: Labelled & { control(ids: object): ReactNode }): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control({ id, 'aria-describedby': help ? `${id}-help` : undefined })}
      {help && <p id={`${id}-help`}>{help}</p>}
    </div>
  );
}

export function TextField({ label, help, onChange, ...props }: Controlled<'input'>): ReactNode {
  const control = (ids: object): ReactNode => (
    <input
      autoComplete="off"
      spellCheck={false}
      {...ids}
      {...props}
      onChange={(event) => onChange(event.target.value)}
    />
  );
  return <Field label={label} help={help} control={control} />;
}

export function LinesField({ label, help, onChange, ...props }: Controlled<'textarea'>): ReactNode {
  const control = (ids: object): ReactNode => (
    <textarea rows={2} spellCheck={false} {...ids} {...props} onChange={(event) => onChange(event.target.value)} />
  );
  return <Field label={label} help={help} control={control} />;
}

/** `blank` is the label of the empty choice. A value that isn't among the choices is still shown. */
export function Options(props: { choices: readonly string[]; value: string; blank?: string }): ReactNode {
  const { choices, value, blank } = props;
  return [...new Set([...(blank === undefined ? [] : ['']), ...choices, value])].map((choice) => (
    <option key={choice} value={choice}>
      {choice === '' ? blank : choice}
    </option>
  ));
}

export function SelectField(props: Controlled<'select'> & { choices: readonly string[]; blank?: string }): ReactNode {
  const { label, help, onChange, choices, blank, ...rest } = props;
  const control = (ids: object): ReactNode => (
    <select {...ids} {...rest} onChange={(event) => onChange(event.target.value)}>
      <Options choices={choices} value={rest.value} blank={blank} />
    </select>
  );
  return <Field label={label} help={help} control={control} />;
}

interface ChoiceProps extends Labelled {
  /** With a group it is a radio button, and otherwise a checkbox. */
  group?: string;
  checked: boolean;
  onChange(checked: boolean): void;
}

export function Choice({ label, help, group, checked, onChange }: ChoiceProps): ReactNode {
  return (
    <label className={group ? 'choice boxed' : 'choice'}>
      <input
        type={group ? 'radio' : 'checkbox'}
        name={group}
        checked={checked}
        onChange={(event) => onChange(event.target.checked)}
      />
      <span>
        {label}
        {help && <small>{help}</small>}
      </span>
    </label>
  );
}
