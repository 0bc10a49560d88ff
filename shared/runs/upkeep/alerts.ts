import { asDogearError } from '../../base/errors.ts';
import { asFlags, type Instant, later, type Scope } from '../../base/scope.ts';
import { clientSettings } from '../../connectors/aws-call.ts';
import type { Alert, Pipeline } from '../../project/model.ts';
import { getGate } from '../../state/heads.ts';
import { getPulse, type Incident, type Pulse, updatePulse } from '../../state/health.ts';
import { keyHash } from '../../state/stored.ts';
import type { Services } from '../host.ts';

export type Silence = 'stale' | 'noData';

interface Notice {
  id: string;
  subject: string;
  body: string;
  /** Who is to hear of it. */
  alerts: Alert[];
  isDue(pulse: Pulse): boolean;
  /** The pulse once it has gone out. */
  sent(pulse: Pulse): Pulse;
}

interface About {
  title: string;
  flags: string;
}

/** After this long, a notice whose sender has died is sent by another. */
const SENDING_MS = 120_000;

/** When the silence began, if it has lasted for longer than the alert allows. */
export function silentSince(pulse: Pulse, alert: Alert, silence: Silence, now: Instant): Instant | undefined {
  const since = (silence === 'stale' ? pulse.lastSuccessAt : pulse.lastDataAt) ?? pulse.since;
  return alert.when.includes(silence) && alert.after !== undefined && later(since, alert.after) < now
    ? since
    : undefined;
}

export function alertsIn(pipeline: Pipeline, { environment }: Pick<Scope, 'environment'>): Alert[] {
  return pipeline.alerts.filter(({ environments }) => environments.includes(environment));
}

/** Sends each incident's alerts once. One that can't be sent stays due. */
export async function sendAlerts(services: Services, pipeline: Pipeline, scope: Scope): Promise<void> {
  const pulse = await getPulse(services, scope);
  if (pulse === undefined) return;
  const alerts = alertsIn(pipeline, scope);
  const about = { title: `Dogear: ${pipeline.name} (${scope.environment})`, flags: asFlags(scope.environment) };
  const silences = silenceNotices(about, alerts, pulse, services.clock.now());
  const paused = silences.length > 0 && (await getGate(services, scope))?.paused === true;
  const notices = [...pulse.incidents.map((one) => incidentNotice(about, alerts, one)), ...(paused ? [] : silences)];
  for (const notice of notices) await sendOnce(services, scope, notice);
}

function incidentNotice({ title, flags }: About, alerts: Alert[], { kind, run, text }: Incident): Notice {
  return {
    id: `${run}-alert`,
    subject: `${title} ${kind === 'failed' ? 'failed' : 'set a file aside'}`,
    body: `${text}\n\nFor the fix, run: dogear runs show ${run}${flags}\n`,
    alerts: alerts.filter(({ when }) => when.includes(kind)),
    isDue: ({ incidents }) => incidents.some((one) => one.run === run),
    sent: (pulse) => ({ ...pulse, incidents: pulse.incidents.filter((one) => one.run !== run) }),
  };
}

function silenceNotices({ title, flags }: About, alerts: Alert[], pulse: Pulse, now: Instant): Notice[] {
  return alerts.flatMap((alert, index) =>
    (['stale', 'noData'] as const).flatMap((silence): Notice | [] => {
      const since = silentSince(pulse, alert, silence, now);
      const key = `${silence}/${index}`;
      if (since === undefined || pulse.alerted[key] === since) return [];
      const what = silence === 'stale' ? 'No run has succeeded' : 'No data has arrived';
      return {
        id: keyHash(title + key + since),
        subject: `${title} ${silence === 'stale' ? 'is stale' : 'has no new data'}`,
        body: `${what} since ${since}.\n\nRun: dogear status${flags}\n`,
        alerts: [alert],
        isDue: ({ alerted }) => alerted[key] !== since,
        sent: (known) => ({ ...known, alerted: { ...known.alerted, [key]: since } }),
      };
    }),
  );
}

/** Sweeps and commands may meet here, so a sender first marks the notice as its own for a while. */
async function sendOnce(services: Services, scope: Scope, notice: Notice): Promise<void> {
  const now = services.clock.now();
  const mark = { by: services.randomId(), until: later(now, SENDING_MS) };
  const marks = ({ sending = {} }: Pulse): NonNullable<Pulse['sending']> =>
    Object.fromEntries(Object.entries(sending).filter(([, { until }]) => until > now));
  const marked = await updatePulse(services, scope, (pulse) =>
    notice.isDue(pulse) ? { ...pulse, sending: { [notice.id]: mark, ...marks(pulse) } } : pulse,
  );
  if (marked.sending?.[notice.id]?.by !== mark.by) return;
  const isSent = await send(services, notice);
  await updatePulse(services, scope, (pulse) => {
    const { [notice.id]: _, ...sending } = marks(pulse);
    return { ...(isSent ? notice.sent(pulse) : pulse), sending };
  });
}

/** True unless every channel failed, so that one broken channel doesn't make the others repeat themselves. */
async function send(services: Services, notice: Notice): Promise<boolean> {
  const sending = notice.alerts.flatMap(({ to = [], topic }) => [
    ...(to.length === 0 ? [] : [mail(services, to, notice)]),
    ...(topic === undefined ? [] : [publish(topic, notice)]),
  ]);
  const failures = (await Promise.allSettled(sending)).filter((result) => result.status === 'rejected');
  for (const { reason } of failures) services.log('alert not sent', { reason: asDogearError(reason).message });
  return sending.length === 0 || failures.length < sending.length;
}

async function mail(services: Services, to: string[], { id, subject, body }: Notice): Promise<void> {
  const { sendEmail } = await import('../../actions/email.ts');
  await sendEmail(services, { id: `${id}-${keyHash(to.join()).slice(0, 6)}`, to, subject, body });
}

async function publish(topic: string, { subject, body }: Notice): Promise<void> {
  const { PublishCommand, SNSClient } = await import('@aws-sdk/client-sns');
  const client = new SNSClient(clientSettings(topic));
  // SNS takes a subject of under 100 characters.
  await client
    .send(new PublishCommand({ TopicArn: topic, Subject: subject.slice(0, 99), Message: body }))
    .finally(() => client.destroy());
}
