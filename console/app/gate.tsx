import { type ReactNode, useEffect, useState } from 'react';
import { asDogearError, type DogearError } from '../../shared/base/errors.ts';
import { Button } from '../ui/button.tsx';
import { Icon } from '../ui/icon.tsx';
import { Problem } from '../ui/messages.tsx';
import { SessionContext } from './session.ts';
import { openSession, signIn, signOut, usesSignIn } from './sign-in.ts';
import { useQuery } from './use-query.ts';

/** On a stack the project changes only with a deploy, and each request costs something. */
const projectPause = ({ editable }: { editable: boolean }): number => (editable ? 2000 : 60_000);

function Splash({ error }: { error?: DogearError }): ReactNode {
  return (
    <main className="splash">
      <span className="logo" />
      <h1>Dogear</h1>
      {error ? <Problem error={error} /> : <Icon name="spinner" label="Loading" />}
      {error && usesSignIn() && (
        <div className="row">
          <Button look="primary" onClick={signIn}>
            Sign in
          </Button>
          <Button onClick={signOut}>Sign out</Button>
        </div>
      )}
    </main>
  );
}

/** Shows its children once the person has signed in and the project is known. */
export function Gate({ children }: { children: ReactNode }): ReactNode {
  const [opened, setOpened] = useState<{ ready?: boolean; error?: DogearError }>({});
  useEffect(() => {
    openSession().then(
      (ready) => setOpened({ ready }),
      (error) => setOpened({ error: asDogearError(error) }),
    );
  }, []);
  const request = opened.ready ? {} : null;
  const caller = useQuery('getCaller', request, () => undefined);
  const project = useQuery('getProject', request, projectPause);
  const status = useQuery('status', request, () => (usesSignIn() ? 15_000 : 3000));
  if (status.error?.code === 'SIGN_IN_NEEDED') return <Splash error={status.error} />;
  if (!caller.data || !project.data) return <Splash error={opened.error ?? caller.error ?? project.error} />;
  return <SessionContext value={{ ...caller.data, project: project.data, status }}>{children}</SessionContext>;
}
