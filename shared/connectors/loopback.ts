/** Whether a host is this machine, so that plain text to it crosses no network. Takes a URL's `hostname` too. */
export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)){3}|::1|\[::1\])$/i.test(host);
}
