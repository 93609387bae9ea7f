// Who may ask.
import { createHash, timingSafeEqual } from "node:crypto";
import { BlockList, isIP } from "node:net";
import type { MiddlewareHandler } from "hono";
import { ApiError } from "./errors.js";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export const isLoopback = (address: string): boolean =>
  isIP(address) > 0 && LOOPBACK.check(address, isIP(address) === 6 ? "ipv6" : "ipv4");

function isLocal(url: string): boolean {
  const hostname = URL.canParse(url) ? new URL(url).hostname : "";
  return hostname === "localhost" || isLoopback(hostname.replace(/^\[|\]$/g, ""));
}

/** Keeps out the pages that a browser on this machine opens, under their own name or one that they point here. */
export const localOnly: MiddlewareHandler = ({ req }, next) => {
  const origin = req.header("origin");
  if (isLocal(`http://${req.header("host")}`) && (origin === undefined || isLocal(origin))) return next();
  throw new ApiError(403, "foreign_origin", "On loopback, Host and Origin must be local. To serve others, set --host.");
};

const digestOf = (text: string) => createHash("sha256").update(text).digest();

export function needsKey(key: string): MiddlewareHandler {
  const wanted = digestOf(key);
  return (context, next) => {
    const given = /^Bearer +(.*)$/i.exec(context.req.header("authorization") ?? "")?.[1] ?? "";
    if (timingSafeEqual(digestOf(given), wanted)) return next();
    context.header("WWW-Authenticate", "Bearer");
    throw new ApiError(401, "invalid_api_key", 'The key is missing or wrong. Send it as "Authorization: Bearer KEY".');
  };
}
