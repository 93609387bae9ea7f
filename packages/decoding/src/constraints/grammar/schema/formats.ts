// The formats of strings. Each pattern matches only valid strings, and all the usual ones.
import assert from "node:assert";
import type { Language } from "../language.js";
import { Meter } from "../limits.js";
import { matching } from "../regex.js";

const DAY = "(?:0[1-9]|1[0-2])-(?:0[1-9]|1\\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31";
const FOURS = "(?:0[48]|[2468][048]|[13579][26])";
const DATE = `(?:\\d{4}-(?:${DAY})|(?:\\d\\d${FOURS}|${FOURS}00)-02-29)`;
const HOUR = "(?:[01]\\d|2[0-3]):[0-5]\\d";
const CLOCK = `${HOUR}:[0-5]\\d(?:\\.\\d{1,9})?`;
const ZONE = `(?:Z|[+-]${HOUR})`;
const COUNT = "\\d{1,9}";
const SPAN = `T(?:${COUNT}H(?:${COUNT}M(?:${COUNT}S)?)?|${COUNT}M(?:${COUNT}S)?|${COUNT}S)`;
const PERIOD = `(?:${COUNT}Y(?:${COUNT}M(?:${COUNT}D)?)?|${COUNT}M(?:${COUNT}D)?|${COUNT}D)`;

const HEX = "[0-9a-fA-F]";
const OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const GROUP = `${HEX}{1,4}`;
const groups = (most: number) => (most > 0 ? `(?:${GROUP}(?::${GROUP}){0,${most - 1}})?` : "");
const IPV6 = [`${GROUP}(?::${GROUP}){7}`, ...Array.from({ length: 8 }, (_, n) => `${groups(n)}::${groups(7 - n)}`)];

const ALPHANUMERIC = "[a-zA-Z0-9]";
const LABEL = `${ALPHANUMERIC}+(?:-+${ALPHANUMERIC}+)*`;
const SHORT_LABEL = `${ALPHANUMERIC}(?:[a-zA-Z0-9-]{0,39}${ALPHANUMERIC})?`;
const ATOM = "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+";
const EMAIL = `(?=[^@]{1,64}@)${ATOM}(?:\\.${ATOM})*@${LABEL}(?:\\.${LABEL})+`;
const HOSTNAME = `${SHORT_LABEL}(?:\\.${SHORT_LABEL}){0,5}`;

const uriPart = (more: string) => `(?:[\\w.~!$&'()*+,;=${more}-]|%${HEX}{2})`;
const PATH = `(?:/${uriPart(":@")}*)*`;
const TAIL = `(?:\\?${uriPart(":@/?")}*)?(?:#${uriPart(":@/?")}*)?`;
const AUTHORITY = `//(?:${uriPart(":")}*@)?${uriPart("")}*(?::\\d{1,5})?`;
const URI = `[a-zA-Z][a-zA-Z0-9+.-]*:(?:${AUTHORITY}|/?${uriPart(":@")}+)${PATH}${TAIL}`;
const REFERENCE = `${URI}|(?:(?:${AUTHORITY}|/${uriPart(":@")}+|${uriPart("@")}+)${PATH}|/)?${TAIL}`;
const POINTER = "(?:/(?:[^~/]|~[01])*)*";
const BASE64 = "[A-Za-z0-9+/]";

const PATTERNS: Readonly<Record<string, string>> = {
  date: DATE,
  time: CLOCK + ZONE,
  "date-time": `${DATE}T${CLOCK}${ZONE}`,
  "iso-time": `${CLOCK}${ZONE}?`,
  "iso-date-time": `${DATE}T${CLOCK}${ZONE}?`,
  duration: `P(?:${PERIOD}(?:${SPAN})?|${SPAN}|${COUNT}W)`,
  email: EMAIL,
  "idn-email": EMAIL,
  hostname: HOSTNAME,
  "idn-hostname": HOSTNAME,
  ipv4: `${OCTET}(?:\\.${OCTET}){3}`,
  ipv6: IPV6.join("|"),
  uri: URI,
  iri: URI,
  url: `https?://(?:${ALPHANUMERIC}+(?:-${ALPHANUMERIC}+)*\\.)+[a-z]{2,}(?::\\d{2,5})?(?:/${uriPart(":@/")}*${TAIL})?`,
  "uri-reference": REFERENCE,
  "iri-reference": REFERENCE,
  "uri-template": `(?:[\\w.~!$&()*+,;=:@/?#-]|%${HEX}{2}|\\{[+#./;?&]?\\w+\\*?(?:,\\w+\\*?)*\\})*`,
  uuid: `${HEX}{8}(?:-${HEX}{4}){3}-${HEX}{12}`,
  "json-pointer": POINTER,
  "json-pointer-uri-fragment": `#(?:/(?:[\\w.!$&'()*+,;:=@-]|%${HEX}{2}|~[01])*)*`,
  "relative-json-pointer": `(?:0|[1-9]\\d*)(?:#|${POINTER})`,
  byte: `(?:${BASE64}{4})*(?:${BASE64}{2}==|${BASE64}{3}=)?`,
};

/** Standard formats that no pattern describes. */
export const UNENFORCED_FORMATS = ["regex"];

const languages = new Map<string, Language>();

/** Nothing for a format that is not standard, which is an annotation. */
export function languageOfFormat(name: string): Language | undefined {
  if (!Object.hasOwn(PATTERNS, name)) return undefined;
  if (!languages.has(name)) {
    const regex = { source: PATTERNS[name]!, flags: "", whole: true };
    languages.set(name, matching(regex, new Meter("schema"), assert.fail));
  }
  return languages.get(name);
}
