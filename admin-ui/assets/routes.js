// The console's sections and pages. `src/console.rs` serves the same addresses.

/** @import { Me } from "#api" */
/** @import { Child } from "./lib/dom.js" */
/** @import { Visit } from "./lib/navigation.js" */

import { h } from "./lib/dom.js";
import { accessPage } from "./pages/access.js";
import { accessChangesPage } from "./pages/access-changes.js";
import { accountsPage } from "./pages/accounts.js";
import { auditPage } from "./pages/audit.js";
import { approvalEvidencePage } from "./pages/audit-approval.js";
import { exceptionsPage } from "./pages/audit-exceptions.js";
import { samplePage } from "./pages/audit-sample.js";
import { textPage } from "./pages/audit-text.js";
import { awayPage } from "./pages/away.js";
import { callPage } from "./pages/call.js";
import { connectPage } from "./pages/connect.js";
import { draftPage } from "./pages/draft.js";
import { grantsPage } from "./pages/grants.js";
import { inboxPage } from "./pages/inbox.js";
import { keysPage } from "./pages/keys.js";
import { overviewPage } from "./pages/overview.js";
import { ownCallsPage } from "./pages/own-calls.js";
import { ownKeysPage } from "./pages/own-keys.js";
import { peoplePage, personPage } from "./pages/people.js";
import { policyPage } from "./pages/policy.js";
import { previewPage } from "./pages/preview.js";
import { proposalsPage } from "./pages/proposals.js";
import { runPage, runsPage } from "./pages/runs.js";
import { serverPage, serversPage } from "./pages/servers.js";
import { tasksPage } from "./pages/tasks.js";
import { trialPage } from "./pages/trial.js";
import { empty } from "./parts/states.js";

/**
 * A section opens on the first of its pages. `needs` only tidies the menu: the API decides.
 * @typedef {{ title: string, needs?: "may_read_state" | "may_read_audit", pages: Partial<Record<string, (visit: Visit) => Child>> }} Section
 * @type {Section[]}
 */
const SECTIONS = [
  {
    title: "Inbox",
    pages: {
      "/approvals": inboxPage,
      "/approvals/*": inboxPage,
      "/grants": grantsPage,
      "/away": awayPage,
    },
  },
  { title: "My calls", pages: { "/my-calls": ownCallsPage } },
  { title: "Overview", needs: "may_read_state", pages: { "/overview": overviewPage } },
  { title: "Runs", needs: "may_read_state", pages: { "/runs": runsPage, "/runs/*": runPage } },
  { title: "Tasks", needs: "may_read_state", pages: { "/tasks": tasksPage } },
  {
    title: "Servers",
    needs: "may_read_state",
    pages: { "/servers": serversPage, "/servers/*": serverPage },
  },
  {
    title: "Policy",
    needs: "may_read_state",
    pages: {
      "/policy": policyPage,
      "/policy/try": trialPage,
      "/policy/draft": draftPage,
      "/policy/proposals": proposalsPage,
    },
  },
  {
    title: "Audit",
    needs: "may_read_audit",
    pages: {
      "/audit": auditPage,
      "/audit/text": textPage,
      "/audit/approval": approvalEvidencePage,
      "/audit/sample": samplePage,
      "/audit/exceptions": exceptionsPage,
      "/audit/access": accessPage,
      "/audit/changes": accessChangesPage,
      "/calls/*": callPage,
    },
  },
  {
    title: "People",
    needs: "may_read_state",
    pages: { "/people": peoplePage, "/people/*": personPage },
  },
  { title: "Keys", needs: "may_read_state", pages: { "/keys": keysPage } },
  {
    title: "Connect",
    needs: "may_read_state",
    pages: { "/connect": connectPage, "/connect/preview": previewPage },
  },
  { title: "Accounts", pages: { "/accounts": accountsPage, "/accounts/*": accountsPage } },
  { title: "My keys", pages: { "/my-keys": ownKeysPage } },
];

/** @param {Me} me */
export const sectionsOf = (me) => SECTIONS.filter(({ needs }) => !needs || me[needs]);

/**
 * @param {string} address
 * @param {Me} me
 */
export function route(address, me) {
  const [, first, id = ""] = address.split("/");
  for (const { title, pages } of sectionsOf(me)) {
    const page = pages[address] ?? pages[`/${first}/*`];
    if (page) return { section: title, page, id: decoded(id) };
  }
  return { section: "No access", page: closed, id };
}

/** @param {string} segment */
function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function closed() {
  const advice = "It needs the role auditor or admin. Ask an admin for a key that has one.";
  return [
    h("h1", {}, "No access"),
    empty(
      "This page is not open to you",
      advice,
      h("a", { href: "/approvals" }, "Go to the inbox"),
    ),
  ];
}
