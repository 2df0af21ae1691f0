export * from './views/activity-feed.ts';
