// Preloaded into a worker. A row that says CRASH kills its model's process, and one that says OUTAGE the worker too.
if (process.send) {
  // A listener would take the messages that arrive before the model's own listener is there.
  const { emit } = process;
  process.emit = (event, ...args) => {
    const text = event === "message" ? JSON.stringify(args[0]) : "";
    if (text.includes("OUTAGE")) process.kill(process.ppid, "SIGKILL");
    if (/CRASH|OUTAGE/.test(text)) process.kill(process.pid, "SIGKILL");
    return emit.call(process, event, ...args);
  };
}
