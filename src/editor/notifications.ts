export { showError } from './ui/messages.ts';
export * from './views/notifications.ts';
