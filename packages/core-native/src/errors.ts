/** Every failure that Steerbeam foresees. The message names the cause and the fix; `code` is stable across releases. */
export class SteerbeamError extends Error {
  override readonly name = "SteerbeamError";
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
