/** Resolves on the first request to stop. A second one ends the process at once. */
export function stopRequested(): Promise<void> {
  // A terminal that has gone asks for nothing: a task, or a stack under nohup, goes on.
  process.on('SIGHUP', () => {});
  return new Promise((resolve) => {
    let asked = false;
    for (const signal of ['SIGINT', 'SIGTERM']) {
      process.on(signal, () => {
        if (asked) process.exit(130);
        asked = true;
        resolve();
      });
    }
  });
}

/** Lets a short piece of work finish, whatever asks the process to stop meanwhile. */
export function holdSignals(): Disposable {
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  const ignore = () => {};
  for (const signal of signals) process.on(signal, ignore);
  return {
    [Symbol.dispose]() {
      for (const signal of signals) process.off(signal, ignore);
    },
  };
}
