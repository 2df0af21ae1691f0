import type { ModelCall, Step } from '../core/call.ts';
import { requireAnswer } from './answer.ts';
import { keepToBudget } from './budget.ts';
import { summarise } from './compaction/index.ts';
import { shortenRetained } from './compaction/retained.ts';
import { resumePauses } from './continuation.ts';
import { degrade } from './degrade/index.ts';
import { editFiles } from './edits/index.ts';
import { patchByCommand } from './edits/shell.ts';
import { fallBack } from './fallback.ts';
import { answerSearches, offerSearch } from './helper/search.ts';
import { describeImages } from './helper/vision.ts';
import { awaitLoading, sizeContext } from './local/server.ts';
import { capToolOutput } from './local/tool-output.ts';
import { deferTools } from './local/tool-search.ts';
import { meter } from './meter.ts';
import { askAgain } from './tool-calls/ask-again.ts';
import { checkToolCalls } from './tool-calls/index.ts';
import { readTextCalls } from './tool-calls/text/index.ts';

/** A request goes down this list, and its reply comes back up. */
const STEPS: Step[] = [
  fallBack, // tries the route's models in order
  shortenRetained, // cuts the messages kept beside a summary to what a small window holds
  summarise, // shows a summary only once it is whole
  meter, // reports one model's work as one activity
  keepToBudget, // stops a paid request once the day's budget is spent
  requireAnswer, // fails a refusal or an empty reply
  answerSearches, // has the helper run the model's searches, then asks again
  askAgain, // tells the model of calls that could not be run
  resumePauses, // asks again after a pause
  degrade, // sends again without what the provider refused
  sizeContext, // works with the context that a local server really has
  capToolOutput, // shortens tool output that a small window cannot hold
  offerSearch, // the provider's own search, else ours, else none
  describeImages, // text for the images that the model cannot see
  patchByCommand, // gives apply_patch to a model that Codex's catalog lacks
  editFiles, // offers the edit tools, and turns edits into exact patches
  checkToolCalls, // holds calls until the reply has ended well, and mends them
  readTextCalls, // finds calls that the server left in the text
  deferTools, // holds tools back until the model searches for them
  awaitLoading, // asks again while the server loads the model
];

export const createPipeline = (call: ModelCall): ModelCall => STEPS.reduceRight((next, step) => step(next), call);
