import { Duration } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { CfnQueryDefinition } from 'aws-cdk-lib/aws-logs';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { RunMetric } from '../../functions/deployment.ts';
import type { Runtime } from './runtime.ts';

interface MonitoringProps {
  runtime: Runtime;
  workflow: IStateMachine;
  dropQueue: IQueue;
  deadLetters: IQueue;
  alarmTopic?: ITopic;
}

const FAILED_RUNS = [
  'filter message = "run ended" and status = "failed"',
  'fields @timestamp, pipeline, environment, run',
  'sort @timestamp desc',
];

/** Alarms on the stack itself, and a dashboard. A pipeline's own `alerts` speak of its data. */
export class Monitoring extends Construct {
  readonly alarms: cloudwatch.Alarm[] = [];
  private readonly props: MonitoringProps;

  constructor(scope: Construct, id: string, props: MonitoringProps) {
    super(scope, id);
    this.props = props;
    const { workflow, dropQueue, deadLetters, runtime } = props;
    this.alarm('RunsFailed', this.metric('RunsFailed'), 1, 'A run failed. See "dogear status".');
    this.alarm('RunsTimedOut', workflow.metricTimedOut(), 1, 'A run took a week. Set maxRows or maxFiles.');
    const dead = deadLetters.metricApproximateNumberOfMessagesVisible();
    this.alarm('DeadLetters', dead, 1, 'Events were not handled. Fix the cause, then run "dogear doctor --replay".');
    this.alarm('DropsStuck', dropQueue.metricApproximateAgeOfOldestMessage(), 1800, 'Drop events are piling up.');
    const sweeps = this.metric('Sweeps', { period: Duration.minutes(30) });
    this.alarm('SweeperDown', sweeps, 1, 'No sweep has finished for half an hour, so alerts may be late.', true);
    const recursion = new cloudwatch.Metric({
      namespace: 'AWS/Lambda',
      metricName: 'RecursiveInvocationsDropped',
      statistic: 'Sum',
    });
    this.alarm('Recursion', recursion, 1, 'Lambda cut off a chain of calls in this Region that it took for a loop.');
    this.addDashboard();
    new CfnQueryDefinition(this, 'RunQuery', {
      name: `${runtime.workflowName}/One run`,
      logGroupNames: [runtime.logs.logGroupName],
      queryString: 'filter run = "RUN_ID" | fields @timestamp, step, message | sort @timestamp asc',
    });
  }

  metric(metricName: RunMetric, options?: cloudwatch.MetricOptions): cloudwatch.Metric {
    const dimensionsMap = { service: this.props.runtime.workflowName };
    return new cloudwatch.Metric({ namespace: 'Dogear', metricName, dimensionsMap, statistic: 'Sum', ...options });
  }

  private alarm(id: string, metric: cloudwatch.Metric, threshold: number, text: string, onSilence = false): void {
    const { LESS_THAN_THRESHOLD, GREATER_THAN_OR_EQUAL_TO_THRESHOLD } = cloudwatch.ComparisonOperator;
    const alarm = metric.createAlarm(this, id, {
      alarmDescription: text,
      threshold,
      evaluationPeriods: 1,
      comparisonOperator: onSilence ? LESS_THAN_THRESHOLD : GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
      treatMissingData: cloudwatch.TreatMissingData[onSilence ? 'BREACHING' : 'NOT_BREACHING'],
    });
    if (this.props.alarmTopic) alarm.addAlarmAction(new SnsAction(this.props.alarmTopic));
    this.alarms.push(alarm);
  }

  private addDashboard(): void {
    const { runtime, dropQueue, deadLetters } = this.props;
    const graph = (title: string, left: cloudwatch.IMetric[], right?: cloudwatch.IMetric[]): cloudwatch.IWidget =>
      new cloudwatch.GraphWidget({ title, left, right, width: 8 });
    const perFunction = (name: string): cloudwatch.IMetric[] =>
      runtime.functions.map((each) => each.metric(name, { statistic: 'Sum', label: each.node.id }));
    const depth = (queue: IQueue, label: string): cloudwatch.IMetric =>
      queue.metricApproximateNumberOfMessagesVisible({ label });
    const logGroupNames = [runtime.logs.logGroupName];
    const widgets = [
      [new cloudwatch.AlarmStatusWidget({ title: 'Alarms', alarms: this.alarms, width: 24 })],
      [
        graph('Runs', [this.metric('RunsSucceeded'), this.metric('RunsFailed')]),
        graph('Delivered', [this.metric('Rows')], [this.metric('Files')]),
        graph('Longest run', [this.metric('RunMilliseconds', { statistic: 'Maximum' })]),
      ],
      [
        graph('Function errors', perFunction('Errors')),
        graph('Function throttles', perFunction('Throttles')),
        graph('Queues', [depth(dropQueue, 'Drops'), depth(deadLetters, 'Dead letters')]),
      ],
      [new cloudwatch.LogQueryWidget({ title: 'Failed runs', logGroupNames, queryLines: FAILED_RUNS, width: 24 })],
    ];
    new cloudwatch.Dashboard(this, 'Dashboard', { widgets });
  }
}
