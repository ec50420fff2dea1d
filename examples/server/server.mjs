// The HTTP side: it checks a request, and stops its query when time is up or the client has gone.

import { createServer } from 'node:http';
import { LABELS, MEASURES } from './queries.mjs';

class BadRequest extends Error {}

function oneOf(search, name, allowed) {
  const value = search.get(name) ?? allowed[0];
  if (!allowed.includes(value)) throw new BadRequest(`${name} must be one of ${allowed.join(', ')}`);
  return value;
}

function numberOf(search, name, isValid) {
  const value = Number(search.get(name) ?? 0);
  if (!isValid(value)) throw new BadRequest(`${name} is not a valid number`);
  return value;
}

function answer(queries, url, signal) {
  const [path, query] = url.split('?', 2);
  const search = new URLSearchParams(query);
  if (path === '/totals') {
    const minPrice = numberOf(search, 'minPrice', Number.isFinite);
    return queries.totals({ by: oneOf(search, 'by', LABELS), region: search.get('region'), minPrice }, signal);
  }
  if (path === '/ranking') {
    const offset = numberOf(search, 'offset', (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 32);
    return queries.ranking({ by: oneOf(search, 'by', MEASURES), offset }, signal);
  }
  throw new BadRequest('the paths are /totals and /ranking');
}

function failure(error, signal) {
  if (error instanceof BadRequest) return [400, error.message];
  if (signal.aborted) return [504, 'the query took too long'];
  if (error.code === 'OUT_OF_MEMORY') return [503, 'the server is busy'];
  // An engine error may name columns and files that the client should not hear of.
  console.error(error);
  return [500, 'the query failed'];
}

export function analyticsServer(queries, { timeoutMs = 5000 } = {}) {
  // An AbortSignal is slow to make and to use for the first time, so one that has not fired serves a later request.
  const unfired = [];
  return createServer(async (request, response) => {
    const controller = unfired.pop() ?? new AbortController();
    const abort = () => controller.abort();
    const timer = setTimeout(abort, timeoutMs);
    response.once('close', abort);
    let body;
    try {
      body = await answer(queries, request.url, controller.signal);
    } catch (error) {
      const [status, message] = failure(error, controller.signal);
      response.statusCode = status;
      body = { error: message };
    }
    clearTimeout(timer);
    response.off('close', abort);
    if (!controller.signal.aborted) unfired.push(controller);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify(body));
  });
}
