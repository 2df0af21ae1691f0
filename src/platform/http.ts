import type { IncomingMessage } from 'node:http';

export const pathOf = ({ url = '' }: IncomingMessage): string => url.split('?', 1)[0] as string;

export const queryOf = (request: IncomingMessage) => new URLSearchParams(request.url?.slice(pathOf(request).length));
