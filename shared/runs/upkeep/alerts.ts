import { compact, omit } from 'es-toolkit';
import { asDogearError } from '../../base/errors.ts';
import { asFlags, type Instant, later, type Scope } from '../../base/scope.ts';
import { clientSettings } from '../../connectors/aws-call.ts';
import { hasLogInput } from '../../project/input-traits.ts';
import type { Alert, Pipeline } from '../../project/model.ts';
import { getGate } from '../../state/heads.ts';
import { getHealth, type HealthRecord, type Incident, updateHealth } from '../../state/health.ts';
import { listSlots } from '../../state/slots.ts';
import { keyHash } from '../../state/stored.ts';
import type { Services } from '../host.ts';
import { heldLogText, holdsTooMuch } from './held-logs.ts';

type Silence = 'stale' | 'noData';

interface Notice {
  id: string;
  subject: string;
  body: string;
  /** The alerts whose recipients get it. */
  alerts: Alert[];
  isDue(health: HealthRecord): boolean;
  /** Records that the notice has been sent. */
  sent(health: HealthRecord): HealthRecord;
}

interface AlertWording {
  title: string;
  flags: string;
}

const HAPPENED: Record<Incident['kind'], string> = {
  failed: 'failed',
  badFile: 'set a file aside',
  different: 'differs from its source',
};

/** After this long, a notice whose sender has died is sent by another. */
const SENDING_MS = 120_000;

/** The time of the last success (`stale`) or data (`noData`), if that is longer ago than the alert allows. */
export function silentSince(health: HealthRecord, alert: Alert, silence: Silence, now: Instant): Instant | undefined {
  const signs = silence === 'stale' ? [health.lastSuccessAt, health.unchangedAt] : [health.lastDataAt];
  const since = compact(signs).sort().at(-1) ?? health.since;
  return alert.when.includes(silence) && alert.after !== undefined && later(since, alert.after) < now
    ? since
    : undefined;
}

export function alertsIn(pipeline: Pipeline, { environment }: Pick<Scope, 'environment'>): Alert[] {
  return pipeline.alerts.filter(({ environments }) => environments.includes(environment));
}

/** Sends each incident's alerts once. One that can't be sent stays due. */
export async function sendAlerts(services: Services, pipeline: Pipeline, scope: Scope): Promise<void> {
  const health = await getHealth(services, scope);
  if (health === undefined) return;
  const alerts = alertsIn(pipeline, scope);
  const about = { title: `Dogear: ${pipeline.name} (${scope.environment})`, flags: asFlags(scope.environment) };
  const silences = silenceNotices(about, alerts, health, services.clock.now());
  const paused = silences.length > 0 && (await getGate(services, scope))?.paused === true;
  const notices = [...health.incidents.map((one) => incidentNotice(about, alerts, one)), ...(paused ? [] : silences)];
  if (hasLogInput(pipeline)) notices.push(...(await heldLogNotices(services, scope, about, alerts, health)));
  for (const notice of notices) await sendOnce(services, scope, notice);
}

/** Also while the pipeline is paused, which is when a slot is most easily forgotten. */
async function heldLogNotices(
  services: Services,
  scope: Scope,
  { title, flags }: AlertWording,
  alerts: Alert[],
  health: HealthRecord,
): Promise<Notice[]> {
  const since = health.lastSuccessAt ?? health.since;
  const slots = await listSlots(services, scope);
  const notices = alerts.flatMap((alert, index) =>
    slots
      .filter((slot) => alert.when.some((when) => when === 'logHeld' || when === 'failed') && holdsTooMuch(slot, alert))
      .map((slot): Notice & { key: string } => {
        const key = `log/${index}/${slot.slot}`;
        return {
          key,
          id: keyHash(key + since),
          subject: `${title} holds back its source's log`,
          body: `${heldLogText(slot)}. That grows until a run succeeds.\n\nRun: dogear status${flags}\n`,
          alerts: [alert],
          isDue: ({ alerted }) => !Object.hasOwn(alerted, key),
          sent: (known) => ({ ...known, alerted: { ...known.alerted, [key]: since } }),
        };
      }),
  );
  const isOver = (key: string): boolean => key.startsWith('log/') && notices.every((notice) => notice.key !== key);
  const over = Object.keys(health.alerted).filter(isOver);
  if (over.length > 0)
    await updateHealth(services, scope, (known) => ({ ...known, alerted: omit(known.alerted, over) }));
  return notices.filter((notice) => notice.isDue(health));
}

function incidentNotice({ title, flags }: AlertWording, alerts: Alert[], { kind, run, text }: Incident): Notice {
  return {
    id: `${run}-alert`,
    subject: `${title} ${HAPPENED[kind]}`,
    body: `${text}\n\nFor the fix, run: dogear runs show ${run}${flags}\n`,
    alerts: alerts.filter(({ when }) => when.includes(kind) || (kind === 'different' && when.includes('failed'))),
    isDue: ({ incidents }) => incidents.some((one) => one.run === run),
    sent: (health) => ({ ...health, incidents: health.incidents.filter((one) => one.run !== run) }),
  };
}

function silenceNotices({ title, flags }: AlertWording, alerts: Alert[], health: HealthRecord, now: Instant): Notice[] {
  return alerts.flatMap((alert, index) =>
    (['stale', 'noData'] as const).flatMap((silence): Notice | [] => {
      const since = silentSince(health, alert, silence, now);
      const key = `${silence}/${index}`;
      if (since === undefined || health.alerted[key] === since) return [];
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

/** Several processes may try to send one notice, so the sender first takes a lock on it that expires. */
async function sendOnce(services: Services, scope: Scope, notice: Notice): Promise<void> {
  const now = services.clock.now();
  const lock = { by: services.randomId(), until: later(now, SENDING_MS) };
  const activeLocks = ({ sending = {} }: HealthRecord): NonNullable<HealthRecord['sending']> =>
    Object.fromEntries(Object.entries(sending).filter(([, { until }]) => until > now));
  const locked = await updateHealth(services, scope, (health) =>
    notice.isDue(health) ? { ...health, sending: { [notice.id]: lock, ...activeLocks(health) } } : health,
  );
  if (locked.sending?.[notice.id]?.by !== lock.by) return;
  const isSent = await send(services, notice);
  await updateHealth(services, scope, (health) => {
    const { [notice.id]: _, ...sending } = activeLocks(health);
    return { ...(isSent ? notice.sent(health) : health), sending };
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
