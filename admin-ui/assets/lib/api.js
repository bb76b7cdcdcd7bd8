// The admin API, as the person who is signed in.

import { parse } from "./json.js";

/** @typedef {Record<string, string | number | null | undefined>} Query */
/**
 * @template T
 * @typedef {{ items: T[], next?: string | null }} Page
 */

const PROOF = "lockgate.proof";

/** Dispatches `ended` when this tab's session is over, or another tab has replaced it. */
export const session = new EventTarget();

/** A tab acts only in the session that it shows. It never takes up one that another tab begins. */
let proof = localStorage.getItem(PROOF);
const isCurrent = () => proof === localStorage.getItem(PROOF);
const end = () => session.dispatchEvent(new Event("ended"));
addEventListener("storage", () => isCurrent() || end());

/** A request that was not carried out. Its status is 0 if no answer came. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @type {(path: string, query?: Query) => Promise<any>} */
export async function get(path, query) {
  return read(await send(path + search(query)));
}

/** @type {(path: string, body?: object) => Promise<any>} */
export async function post(path, body = {}) {
  return read(await send(path, { method: "POST", body: JSON.stringify(body) }));
}

/** @type {(path: string, body?: object) => Promise<Blob>} */
export async function fetchFile(path, body = {}) {
  return (await send(path, { method: "POST", body: JSON.stringify(body) })).blob();
}

/**
 * A template whose every value stays one segment of a path.
 * @type {(texts: TemplateStringsArray, ...values: (string | number)[]) => string}
 */
export function path(texts, ...values) {
  return String.raw(texts, ...values.map(encodeURIComponent));
}

/**
 * The query part of an address, without the members that are empty.
 * @param {Query} [query]
 */
export function search(query = {}) {
  const pairs = Object.entries(query).flatMap(([name, it]) => (it ? [[name, String(it)]] : []));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/**
 * Whom this browser is signed in as, and whether that is in this tab's own session.
 * @returns {Promise<{ me: import("#api").Me, isOwn: boolean } | null>}
 */
export async function signedIn() {
  const stored = localStorage.getItem(PROOF);
  if (stored === null) return null;
  try {
    const me = await read(await request("/session", { headers: { "Lockgate-Proof": stored } }));
    return { me, isOwn: stored === proof };
  } catch (error) {
    if (error instanceof Problem && error.status === 401) return null;
    throw error;
  }
}

/** @param {{ key: string } | { link: string } | { sso: object }} credential */
export async function signIn(credential) {
  const answer = await request("/session", { method: "POST", body: JSON.stringify(credential) });
  proof = String((await read(answer)).proof);
  localStorage.setItem(PROOF, proof);
}

export async function signOut() {
  await post("/session/end");
  localStorage.removeItem(PROOF);
}

/**
 * Sends a request with the session's proof, and gives the response unless it is a problem.
 * @type {(path: string, options?: RequestInit) => Promise<Response>}
 */
export async function send(path, options = {}) {
  const used = proof;
  try {
    if (!isCurrent()) throw new Problem(401, "Nothing was done, since your sign-in has changed.");
    return await request(path, { ...options, headers: { "Lockgate-Proof": used ?? "" } });
  } catch (error) {
    // A late answer says nothing of a session that has begun since.
    if (error instanceof Problem && error.status === 401 && used === proof) {
      if (isCurrent()) localStorage.removeItem(PROOF);
      end();
    }
    throw error;
  }
}

/** @type {(path: string, options: RequestInit) => Promise<Response>} */
async function request(path, options) {
  const headers = { "Content-Type": "application/json", ...options.headers };
  const response = await fetch(`/api/v1${path}`, { ...options, headers }).catch(() => {
    throw new Problem(0, "The gateway did not answer. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  throw new Problem(response.status, problem?.detail ?? `The answer was ${response.status}.`);
}

/** @param {Response} response */
async function read(response) {
  return response.status === 204 ? null : parse(await response.text());
}
