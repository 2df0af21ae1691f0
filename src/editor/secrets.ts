export * from './credentials/secrets.ts';
