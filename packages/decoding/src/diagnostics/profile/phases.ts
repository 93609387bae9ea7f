import { PHASES, type Phase, type ProfileEvent } from "./events.js";

/** An instant goes to the first of these in which a phase is under way, in equal shares if several are. */
const PRECEDENCE: readonly (readonly Phase[])[] = [
  // On the caller's thread. While one runs, no answer from another thread can be noticed.
  ["search", "rules", "banks"],
  // Models, which compete for the same cores.
  ["encode", "model", "select", "guide"],
  // These cost wall time only while no model is running.
  ["tokenize", "detokenize"],
  // The others go on during the turn of the event loop with which this one starts.
  ["schedule"],
];

/** Milliseconds in each phase. No instant counts twice, so the sum never exceeds the time that the events span. */
export function phaseTimes(events: Iterable<ProfileEvent>): Record<Phase, number> {
  const zeros = () => Object.fromEntries(PHASES.map((phase) => [phase, 0])) as Record<Phase, number>;
  const edges: { time: number; phase: Phase; change: number }[] = [];
  for (const event of events) {
    if (event.kind !== "phase") continue;
    const { phase, start, end } = event;
    edges.push({ time: start, phase, change: 1 }, { time: end, phase, change: -1 });
  }
  edges.sort((a, b) => a.time - b.time);

  const times = zeros();
  const underWay = zeros();
  const isUnderWay = (phase: Phase) => underWay[phase] > 0;
  let previous = 0;
  for (const { time, phase, change } of edges) {
    const owners = PRECEDENCE.find((phases) => phases.some(isUnderWay))?.filter(isUnderWay) ?? [];
    for (const owner of owners) times[owner] += (time - previous) / owners.length;
    underWay[phase] += change;
    previous = time;
  }
  return times;
}
