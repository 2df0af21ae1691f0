import type { Usage } from '../activity.ts';
import type { Price, Rates } from '../schema/price.ts';

const HOUR_WRITE_FACTOR = 2;
const FLEX_FACTOR = 0.5;
const PRIORITY_FACTOR = 2;
const ULTRAFAST_FACTOR = 6;

function ratesFor({ input }: Usage, price: Price): Rates {
  const reached = price.tiers?.filter(({ above }) => input > above) ?? [];
  return reached.sort((a, b) => a.above - b.above).at(-1) ?? price;
}

function tierFactor({ tier }: Usage, { priorityFactor = PRIORITY_FACTOR }: Price): number {
  if (tier === 'priority' || tier === 'fast') return priorityFactor;
  if (tier === 'ultrafast') return ULTRAFAST_FACTOR;
  return tier === 'flex' ? FLEX_FACTOR : 1;
}

function timeFactor({ offPeak }: Price, time: number): number {
  if (!offPeak) return 1;
  const date = new Date(time);
  const isWeekday = date.getUTCDay() % 6 !== 0;
  return isWeekday && offPeak.peakHours.includes(date.getUTCHours()) ? 1 : offPeak.factor;
}

/** US dollars for one request to a provider, made at `time`. What the provider reports comes first. */
export function costOf(usage: Usage, price: Price | undefined, time: number): number | undefined {
  if (usage.cost !== undefined || !price) return usage.cost;
  const { cached, cacheWrite, searches = 0 } = usage;
  const rates = ratesFor(usage, price);
  const hourWrite = Math.min(usage.hourCacheWrite ?? 0, cacheWrite);
  const perMillion =
    Math.max(0, usage.input - cached - cacheWrite) * rates.input +
    cached * (rates.cacheRead ?? rates.input) +
    (cacheWrite - hourWrite) * (rates.cacheWrite ?? rates.input) +
    hourWrite * rates.input * HOUR_WRITE_FACTOR +
    usage.output * rates.output;
  return (perMillion / 1e6) * tierFactor(usage, price) * timeFactor(price, time) + searches * (price.search ?? 0);
}
