// Preloaded into a worker. A row that says CRASH kills its model's process, and one that says OUTAGE the worker too.
if (process.send) {
  process.on("message", (message) => {
    const text = JSON.stringify(message);
    if (text.includes("OUTAGE")) process.kill(process.ppid, "SIGKILL");
    if (/CRASH|OUTAGE/.test(text)) process.kill(process.pid, "SIGKILL");
  });
}
