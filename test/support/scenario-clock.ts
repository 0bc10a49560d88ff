/** Runs needn't pause for transactions that stay open on purpose. `pass` moves the engine's clock on. */
export function withTestClock(app) {
  const { clock } = app.services;
  let ahead = 0;
  const now = () => new Date(Date.parse(clock.now()) + ahead).toISOString();
  app.services.clock = { ...clock, now, sleep: () => clock.sleep(1) };
  return Object.assign(app, {
    pass(minutes) {
      ahead += minutes * 60_000;
    },
  });
}
