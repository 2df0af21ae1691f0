export * from './ui/labels.ts';
