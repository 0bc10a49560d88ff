import { createHash } from 'node:crypto';
import ssh2, { type Client, type ConnectConfig, type ServerHostKeyAlgorithm } from 'ssh2';
import { Failed } from '../../../base/errors.ts';
import type { SettingsOf } from '../../connectors.ts';
import { isPort } from '../../port.ts';
import { type StoreErrors, storeErrors } from '../store-errors.ts';

const HOST_KEY_ALGORITHMS: ServerHostKeyAlgorithm[] = [
  ...(['ssh-ed25519', 'ecdsa-sha2-nistp256', 'ecdsa-sha2-nistp384', 'ecdsa-sha2-nistp521'] as const),
  ...(['rsa-sha2-512', 'rsa-sha2-256', 'ssh-rsa'] as const),
];

/**
 * Connects and signs in, but sends no credentials to a server whose key isn't pinned. A server shows one of its keys
 * at a time, so one that shows another kind than the pinned key is asked again without that kind.
 */
export async function signIn(settings: SettingsOf<'sftp'>, name: string): Promise<Client> {
  const errors = storeErrors(name);
  const config = configOf(settings, errors);
  const pins = pinsOf(settings.hostKey ?? '');
  const refused: Buffer[] = [];
  const hostVerifier = (key: Buffer): boolean => pins.includes(fingerprintOf(key)) || refused.push(key) === 0;
  for (;;) {
    const refusedBefore = refused.length;
    const serverHostKey = HOST_KEY_ALGORITHMS.filter((algorithm) => !refused.some((key) => serves(key, algorithm)));
    try {
      return await connect({ ...config, hostVerifier, algorithms: { serverHostKey } });
    } catch (error) {
      if (pins.length > 0 && refused.length > refusedBefore && refused.length < HOST_KEY_ALGORITHMS.length) continue;
      throw explain(error, refused[0]);
    }
  }

  function explain(error: unknown, refusedKey: Buffer | undefined): Error {
    const { level, message } = error as { level?: string; message: string };
    if (level === 'client-authentication') {
      const hint = `Check "user" and "${config.privateKey ? 'privateKey' : 'password'}", and that the server allows them.`;
      return errors.signInRefused(`${config.host} didn't accept the credentials`, hint);
    }
    if (refusedKey !== undefined) return hostKeyError(name, config.host ?? '', refusedKey, pins.length > 0);
    const action = `connect to ${config.host}:${config.port}`;
    if (!message.includes('no matching')) return errors.unavailable(action, error);
    return errors.failed(action, error, "The server offers only outdated algorithms. Ask its owner to allow today's.");
  }
}

function configOf(settings: SettingsOf<'sftp'>, errors: StoreErrors): ConnectConfig {
  const { host, user, password, privateKey, passphrase } = settings;
  const port = Number(settings.port ?? 22);
  if (!host || !user) throw errors.badSetting(`"${host ? 'user' : 'host'}" is missing`, 'Set "host" and "user".');
  if (!isPort(port)) {
    throw errors.badSetting('"port" is not a port', 'Use a whole number up to 65535.');
  }
  if (!password && !privateKey) throw errors.badSetting('it has no way to sign in', 'Set "privateKey" or "password".');
  // Secrets and environment variables often hold a key's line breaks as a backslash and an n.
  const key = privateKey ? privateKey.replaceAll('\\n', '\n').trim() : undefined;
  if (key !== undefined && !isPrivateKey(key, passphrase)) {
    const hint = 'Give the whole text of a private key, not a path, and its "passphrase" if it has one.';
    throw errors.badSetting('"privateKey" can\'t be read', hint);
  }
  const timing = { readyTimeout: 20_000, keepaliveInterval: 15_000, keepaliveCountMax: 3 };
  return { host, port, username: user, password, privateKey: key, passphrase, tryKeyboard: !!password, ...timing };
}

function isPrivateKey(text: string, passphrase: string | undefined): boolean {
  const key = ssh2.utils.parseKey(text, passphrase);
  return !(key instanceof Error) && key.isPrivateKey();
}

function connect(config: ConnectConfig): Promise<Client> {
  const client = new ssh2.Client();
  return new Promise((resolve, reject) => {
    client
      .on('ready', () => resolve(client))
      .on('error', (error) => {
        reject(error);
        client.destroy();
      })
      .on('close', () => reject(new Error('the server closed the connection')))
      .on('keyboard-interactive', (_name, _instructions, _language, prompts, answer) =>
        answer(prompts.map(() => config.password ?? '')),
      )
      .connect(config)
      // Without this, each small request waits for a delayed acknowledgement.
      .setNoDelay(true);
  });
}

/** Takes fingerprints, public keys and lines of known_hosts. */
function pinsOf(text: string): string[] {
  return text.split(/[\s,]+/).flatMap((word) => {
    if (word.startsWith('SHA256:')) return word.replace(/=+$/, '');
    return word.startsWith('AAAA') ? fingerprintOf(Buffer.from(word, 'base64')) : [];
  });
}

function fingerprintOf(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
}

function serves(key: Buffer, algorithm: string): boolean {
  const kind = key.toString('latin1', 4, 4 + key.readUInt32BE(0));
  return kind === algorithm.replace(/^rsa-sha2-.*/, 'ssh-rsa');
}

function hostKeyError(name: string, host: string, key: Buffer, isPinned: boolean): Failed {
  const setting = `hostKey: "${fingerprintOf(key)}"`;
  if (!isPinned) {
    return new Failed('HOST_KEY_UNKNOWN', `Connection ${name}: no host key is pinned for ${host}`, {
      hint: `Check this fingerprint with the server's owner, then add it to the connection: ${setting}`,
    });
  }
  return new Failed('HOST_KEY_CHANGED', `Connection ${name}: the host key of ${host} is not the pinned one`, {
    hint: `This may be another server. Only if its owner confirms the new fingerprint, write ${setting}`,
  });
}
