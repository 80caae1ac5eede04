const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** Writes a number in a few characters: 7.5, 250, 12.3K. @param {number} n */
export function number(n) {
  return compact.format(n < 10 ? Math.round(n * 10) / 10 : Math.round(n));
}

/** Writes a service time or a wait. @param {number} seconds */
export function latency(seconds) {
  return seconds < 1 ? `${compact.format(Math.round(seconds * 1e5) / 100)} ms` : `${compact.format(seconds)} s`;
}

/** Writes a stretch of time in its largest fitting unit. @param {number} milliseconds */
export function age(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/** @param {number} bytes zero if not known */
export function memory(bytes) {
  return bytes ? `${number(bytes / 2 ** 20)} MiB` : "–";
}

/** Lists the counts that are not zero, largest first. @param {Record<string, number>} counts */
export function tally(counts) {
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .sort(([, a], [, b]) => b - a)
    .map(([name, count]) => `${number(count)} ${name.toLowerCase().replaceAll("_", " ")}`)
    .join(", ");
}
