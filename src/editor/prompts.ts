export * from './ui/prompts.ts';
