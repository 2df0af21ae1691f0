export * from './ui/text.ts';
