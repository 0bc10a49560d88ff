import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { Explanation, InputForecast } from '../../../shared/admin/operations.ts';
import { counted, type Message } from '../../../shared/base/messages.ts';
import type { Values } from '../../../shared/base/scope.ts';
import type { Pipeline } from '../../../shared/project/model.ts';
import { api } from '../../api/client.ts';
import type { InputProps } from '../../changes/input-changes.tsx';
import { CallButton } from '../../ui/button.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Messages, Notice, Problem } from '../../ui/messages.tsx';
import { Facts } from '../../ui/page.tsx';
import { firstValues, ParameterFields } from '../../ui/parameter-fields.tsx';
import { Table } from '../../ui/table.tsx';
import { PositionMove, RunLink } from '../../ui/values.tsx';

// Both questions touch the source, so they are asked only when a person presses the button.

interface QuestionProps<Answer> {
  pipeline: Pipeline;
  button: string;
  children?: ReactNode;
  ask(parameters: Values): Promise<Answer>;
  show(answer: Answer): ReactNode;
}

function Question<Answer extends { messages: Message[] }>(props: QuestionProps<Answer>): ReactNode {
  const { pipeline, button, children, ask, show } = props;
  const [values, setValues] = useState(firstValues(pipeline));
  const { data: answer, error, isPending, mutate } = useMutation({ mutationFn: ask });
  return (
    <>
      <form
        className="card question"
        onSubmit={(event) => {
          event.preventDefault();
          mutate(values);
        }}
      >
        <ParameterFields pipeline={pipeline} values={values} onChange={setValues} />
        {children}
        <CallButton call="plan" type="submit" look="primary" busy={isPending}>
          {button}
        </CallButton>
      </form>
      <Problem error={error} />
      <div className="stack" role="status">
        {answer && show(answer)}
        {answer && <Messages messages={answer.messages} />}
      </div>
    </>
  );
}

function Planned({ result, more }: { result: InputForecast; more: boolean }): ReactNode {
  const { rows, files, before, after, window, paths = [] } = result;
  return (
    <>
      <Facts
        facts={{
          'Would read': files === undefined ? rows !== null && counted(rows, 'row') : counted(files, 'file'),
          Window: window && (
            <PositionMove before={window.start === undefined ? null : [window.start]} after={[window.end]} />
          ),
          Position: !window && after != null && <PositionMove before={before} after={after} />,
          Afterwards: more && 'Another run follows at once',
        }}
      />
      {paths.length > 0 && (
        <Table
          label="First files"
          rows={paths}
          columns={[{ title: 'First files', cell: (path) => <code>{path}</code> }]}
        />
      )}
    </>
  );
}

export function NextRun({ scope, pipeline, input }: InputProps): ReactNode {
  return (
    <Question
      pipeline={pipeline}
      button="Show what the next run would read"
      ask={(parameters) => api.plan({ ...scope, parameters })}
      show={({ inputs, more }) => <Planned result={inputs[input.name] ?? { rows: 0 }} more={more} />}
    />
  );
}

function Findings({ findings }: Pick<Explanation, 'findings'>): ReactNode {
  return findings.map(({ delivered, reason, text, run }) => (
    <Notice key={reason + text} tone={delivered ? 'good' : 'warn'} icon={delivered ? 'good' : 'warning'} title={text}>
      {run && (
        <p>
          <RunLink id={run} />
        </p>
      )}
    </Notice>
  ));
}

export function Explain({ scope, pipeline, input }: InputProps): ReactNode {
  const [text, setText] = useState('');
  const isFiles = input.kind === 'files';
  return (
    <Question
      pipeline={pipeline}
      button="Was it delivered?"
      ask={(parameters) => api.explain({ ...scope, input: input.name, parameters, [isFiles ? 'file' : 'where']: text })}
      show={({ findings }) => <Findings findings={findings} />}
    >
      <TextField
        label={isFiles ? 'File' : 'Rows where'}
        placeholder={isFiles ? 'folder/name.csv' : 'id = 42'}
        className="mono"
        required
        value={text}
        onChange={setText}
      />
    </Question>
  );
}
