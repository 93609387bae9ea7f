import { SteerbeamError } from "@steerbeam/core-native";

/** The options of undici's `EnvHttpProxyAgent`, which by itself knows no `ALL_PROXY` and needs a scheme. */
export function proxySettings(url: string): { httpProxy: string; httpsProxy: string } {
  return { httpProxy: proxyFor("http", url), httpsProxy: proxyFor("https", url) };
}

/** Empty where there is none. As in curl, a lower-case variable goes first, and an address with no scheme is HTTP. */
function proxyFor(scheme: string, url: string): string {
  const names = [`${scheme}_proxy`, "all_proxy"].flatMap((name) => [name, name.toUpperCase()]);
  const name = names.find((each) => process.env[each]?.trim());
  if (name === undefined) return "";
  const value = process.env[name]!.trim();
  // undici always leaves host names for a SOCKS proxy to resolve, which is what socks5h asks for.
  const address = value.includes("://") ? value.replace(/^socks5h:/i, "socks5:") : `http://${value}`;
  if (/^(https?|socks5?):/i.test(address) && URL.canParse(address)) return address;
  if (new URL(url).protocol !== `${scheme}:`) return "";
  // The value is not quoted, since it may hold a password.
  throw new SteerbeamError(
    "INVALID_OPTION",
    `${name} is not the address of an HTTP or SOCKS5 proxy. Set it to one such as http://proxy:8080, or unset it.`,
  );
}
