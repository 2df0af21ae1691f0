export * from './ui/model-picker.ts';
