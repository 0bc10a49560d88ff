// The `useSearch` of 'wouter' itself decodes the query, so a filter that holds "%41" would be read as "A".
import { navigate, useSearch } from 'wouter/use-browser-location';
import type { PipelineRef } from '../../shared/admin/operations.ts';

type UrlFilters = Record<string, string | undefined>;

export function useFilters(): UrlFilters {
  return Object.fromEntries(new URLSearchParams(useSearch()));
}

function withQuery(path: string, filters: UrlFilters): string {
  const query = new URLSearchParams(Object.entries(filters).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return query.size === 0 ? path : `${path}?${query}`;
}

/** This page with other filters. Any change of filter goes back to the first page of results. */
export function filteredPath(changes: UrlFilters): string {
  const { cursor, ...current } = Object.fromEntries(new URLSearchParams(location.search));
  return withQuery(location.pathname, { ...current, ...changes });
}

export function setFilters(changes: UrlFilters): void {
  navigate(filteredPath(changes), { replace: true });
}

export function pipelinePath(scope: PipelineRef, page: string[] = [], filters: UrlFilters = {}): string {
  const path = ['', 'pipelines', scope.pipeline, ...page].map(encodeURIComponent).join('/');
  return withQuery(path, { env: scope.environment, ...filters });
}

/** The router decodes a path, but leaves reserved characters such as "/" and "$" escaped. */
export function decodeReserved(segment: string): string {
  return segment.replace(/%[2-4][\dA-F]/g, decodeURIComponent);
}

export function runPath(id: string): string {
  return `/runs/${encodeURIComponent(id)}`;
}
