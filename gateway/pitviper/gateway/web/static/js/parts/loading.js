// Work that takes time. Only the reply to the latest request is ever shown.

import { useEffect, useState } from "./html.js";

/** Loads again when one of `keys` changes, and after any seconds that `again` gives for the value or the error. */
export function useLoaded(load, keys, again) {
  const key = JSON.stringify(keys);
  const [attempt, setAttempt] = useState(0);
  const [outcome, setOutcome] = useState({});
  useEffect(() => {
    const abandoned = new AbortController();
    let timer;
    const settle = (next) => {
      if (abandoned.signal.aborted) return;
      setOutcome({ key, ...next });
      const seconds = again?.(next.value, next.error);
      if (seconds) timer = setTimeout(() => setAttempt((count) => count + 1), seconds * 1000);
    };
    Promise.resolve(load(abandoned.signal)).then((value) => settle({ value }), (error) => settle({ error }));
    return () => {
      abandoned.abort();
      clearTimeout(timer);
    };
  }, [key, attempt]);
  const isCurrent = outcome.key === key;
  return {
    value: isCurrent ? outcome.value : undefined,
    last: outcome.value,
    error: isCurrent ? outcome.error : undefined,
    reload: () => setAttempt((count) => count + 1),
  };
}

/** For what a button starts. `run` does nothing while it `isBusy`, and never throws: the failure is in `error`. */
export function useAction(act) {
  const [status, setStatus] = useState({});
  const run = async (...values) => {
    if (status.isBusy) return;
    setStatus({ isBusy: true });
    try {
      await act(...values);
      setStatus({});
    } catch (error) {
      setStatus({ error });
    }
  };
  return { ...status, run };
}
