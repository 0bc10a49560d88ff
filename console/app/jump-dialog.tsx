import { type KeyboardEvent, type ReactNode, useState } from 'react';
import { navigate } from 'wouter/use-browser-location';
import { Dialog } from '../ui/dialog.tsx';
import { TextField } from '../ui/fields.tsx';
import { runPath } from './urls.ts';

interface JumpTarget {
  title: string;
  to: string;
}

const MOST_SHOWN = 8;

export function JumpDialog({ places, onClose }: { places: JumpTarget[]; onClose(): void }): ReactNode {
  const [text, setText] = useState('');
  const [steps, setSteps] = useState(0);
  const typed = text.trim();
  const named = places.filter(({ title }) => title.toLowerCase().includes(typed.toLowerCase())).slice(0, MOST_SHOWN);
  const shown = named.length > 0 ? named : [{ title: `Open the run ${typed}`, to: runPath(typed) }];
  const picked = shown.at(steps % shown.length) as JumpTarget;
  const go = ({ to }: JumpTarget): void => {
    onClose();
    navigate(to);
  };
  const step = (event: KeyboardEvent): void => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by === undefined) return;
    event.preventDefault();
    setSteps(steps + by);
  };
  const type = (value: string): void => {
    setText(value);
    setSteps(0);
  };
  return (
    <Dialog title="Jump to" onSubmit={() => go(picked)} onClose={onClose}>
      <TextField label="A pipeline, a page or a run's id" value={text} onChange={type} onKeyDown={step} />
      <div className="side-list">
        {shown.map((place) => (
          <button type="button" key={place.to} aria-current={place === picked} onClick={() => go(place)}>
            {place.title}
          </button>
        ))}
      </div>
    </Dialog>
  );
}
