/** The notices which say that a model did not get part of its thread. The editor tells the user of these. */
export const LOSSES = {
  imagesUnseen: 'This model cannot see images, so it was sent a marker for each.',
  imagesRefused: 'Images were not sent, because the model refused them.',
  imageRefused: 'An image that the provider refused was left out.',
  imagesPastLimits: "Images past the model's limits were left out.",
  olderImages: 'Only the newest images are sent, since the model takes no more.',
  reasoning: 'Earlier reasoning was left out, because the provider no longer accepts it.',
  toolOutput: "The middle of long tool output was left out, to fit this model's context.",
  longMessages: "Long messages from before the summary were shortened to fit this model's window.",
  summaryRefused: 'An encrypted summary was left out, because the provider no longer accepts it.',
  summaryDamaged: 'A summary of the earlier conversation cannot be read, so the model goes on without it.',
  summaryMaybeUnread: 'An earlier summary can be read only by OpenAI.',
  summaryEncrypted: 'An earlier summary was encrypted by OpenAI, so this model cannot read it.',
  taskEncrypted: 'An earlier task was encrypted by OpenAI, so this model cannot read it.',
};

export const isLoss = (notice: string): boolean => Object.values(LOSSES).includes(notice);
