import * as z from 'zod/mini';
import { count, dollars, fields, listOf } from './fields.ts';

const rates = { input: dollars, output: dollars };
const cacheRates = { cacheRead: dollars, cacheWrite: dollars };
const HOUR = 'must be an hour from 0 to 23';
const hour = z.int(HOUR).check(z.minimum(0, HOUR), z.maximum(23, HOUR));

/** Rates are in US dollars per million tokens. */
export const price = fields(
  {
    ...cacheRates,
    /** The rates of a whole request whose prompt has more than `above` tokens. */
    tiers: listOf(fields(cacheRates, { above: count, ...rates })),
    /** Dollars for each search that the provider runs. */
    search: dollars,
    /** What the priority tier multiplies the rates by. 2 when absent. */
    priorityFactor: dollars,
    /** The rates hold in these UTC hours of Monday to Friday, and are multiplied by `factor` at other times. */
    offPeak: fields({}, { factor: dollars, peakHours: listOf(hour) }),
  },
  rates,
);

export type Price = z.output<typeof price>;
export type Rates = Pick<Price, keyof typeof rates | keyof typeof cacheRates>;
