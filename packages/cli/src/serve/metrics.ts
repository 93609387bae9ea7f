// What /metrics shows.
import { type ProfileEvent, phaseTimes } from "@steerbeam/decoding";
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";

/** The profiler's events are added up once there are this many, and at each scrape. */
const MOST_EVENTS = 2000;
const SECONDS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100];

export class Metrics {
  readonly registry = new Registry();
  readonly requests = this.#counter("requests_total", "Replies, by route and status.", ["route", "status"]);
  readonly tokens = this.#counter("tokens_total", "Of prompts, of those the cached ones, and generated.", ["kind"]);
  readonly underWay = new Gauge(this.#named("requests_under_way", "Searches that are running or waiting."));
  readonly duration = new Histogram({
    ...this.#named("request_seconds", "Until a search has finished."),
    buckets: SECONDS,
  });
  readonly #firstToken = new Histogram({
    ...this.#named("first_token_seconds", "From the start of reading a prompt to its first step's end."),
    buckets: SECONDS,
  });
  readonly #steps = this.#counter("steps_total", "Passes of the decoder.");
  readonly #phases = this.#counter("phase_seconds_total", "Time in each of the profiler's phases.", ["phase"]);
  readonly #events: ProfileEvent[] = [];

  constructor() {
    collectDefaultMetrics({ register: this.registry });
  }

  readonly onProfile = (event: ProfileEvent): void => {
    if (event.kind === "step") this.#steps.inc();
    if (event.kind === "input" && event.firstToken) this.#firstToken.observe((event.firstToken - event.start) / 1000);
    if (event.kind === "phase" && this.#events.push(event) >= MOST_EVENTS) this.#addUp();
  };

  text(): Promise<string> {
    this.#addUp();
    return this.registry.metrics();
  }

  #addUp(): void {
    for (const [phase, ms] of Object.entries(phaseTimes(this.#events.splice(0))))
      this.#phases.inc({ phase }, ms / 1000);
  }

  #named(name: string, help: string) {
    return { name: `steerbeam_${name}`, help, registers: [this.registry] };
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ ...this.#named(name, help), labelNames });
  }
}
