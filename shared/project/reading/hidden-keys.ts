// Some APIs take their key in the address, which is shown to people who may not read the project file.

const SECRET_NAME = /key|token|secret|pass|auth|sig|credential/i;

/** The value of a search parameter, unless its name suggests a secret. */
export function shownValue(value: string, name: string): string {
  return SECRET_NAME.test(name) ? '(hidden)' : value;
}

export function shownPath(path: string): string {
  return path.replace(/([?&][^=&]*=)([^&]*)/g, (_, name: string, value: string) => name + shownValue(value, name));
}
