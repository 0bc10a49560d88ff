import type { Setting } from '../../shared/project/connections/setting.ts';

/** Every setting of a connection, those in groups such as `headers` included, by its dotted name. */
export function settingsIn(settings: object, group = ''): { name: string; value: Setting }[] {
  return Object.entries(settings).flatMap(([key, value]: [string, Setting | undefined]) => {
    if (value === undefined) return [];
    const isGroup = typeof value === 'object' && ('type' in value || !('env' in value || 'secret' in value));
    return isGroup ? settingsIn(value, `${group}${key}.`) : [{ name: `${group}${key}`, value }];
  });
}
