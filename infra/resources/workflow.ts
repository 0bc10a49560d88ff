import { Duration, Stack } from 'aws-cdk-lib';
import { RecursiveLoop } from 'aws-cdk-lib/aws-lambda';
import { DefinitionBody, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { allow } from '../permissions/allow.ts';
import { suppress } from '../permissions/suppress.ts';
import type { Runtime } from './runtime.ts';
import { workflowDefinition } from './workflow-definition.ts';

/** The one state machine that walks every run, and the three functions that perform its steps. */
export function addWorkflow(scope: Construct, runtime: Runtime): StateMachine {
  // A run under maxRows starts the next. Lambda could take that for a runaway loop, and cut it off at sixteen.
  const step = { entry: 'step', timeout: Duration.minutes(15), recursiveLoop: RecursiveLoop.ALLOW };
  const arns = {
    control: runtime.addFunction('Control', { ...step, runsOn: 'control' }).functionArn,
    worker: runtime.addFunction('Worker', { ...step, runsOn: 'worker', copiesFiles: true }).functionArn,
    converter: runtime.addFunction('Converter', { ...step, runsOn: 'converter' }).functionArn,
  };
  const machine = new StateMachine(scope, 'Workflow', {
    stateMachineName: runtime.workflowName,
    definitionBody: DefinitionBody.fromString(Stack.of(scope).toJsonString(workflowDefinition(arns))),
  });
  allow(machine, 'lambda', ['InvokeFunction'], Object.values(arns));
  suppress(machine, {
    SF1: 'A Standard workflow keeps its history for 90 days, and each step logs with the run id.',
    SF2: "A run's steps and their attempts are on its own record.",
  });
  return machine;
}
