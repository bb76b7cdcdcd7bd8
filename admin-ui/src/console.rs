//! The console: one page and its files, built into the binary. They hold no data, so anybody may
//! fetch them; all that they show and do goes through the API.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::get;
use lockgate_config::{ExposeSecret, SecretString};
use lockgate_engine::Engine;

const SHELL: &str = include_str!("../assets/index.html");

/// The addresses that `assets/routes.js` has a page for.
pub(crate) const PAGES: &[&str] = &[
    "/",
    "/sign-in",
    lockgate_config::ProviderClient::CONSOLE_CALLBACK,
    "/approvals",
    "/approvals/{id}",
    "/grants",
    "/away",
    "/overview",
    "/runs",
    "/runs/{id}",
    "/tasks",
    "/calls/{id}",
    "/servers",
    "/servers/{name}",
    "/policy",
    "/policy/try",
    "/policy/draft",
    "/policy/proposals",
    "/audit",
    "/audit/text",
    "/audit/approval",
    "/audit/sample",
    "/audit/exceptions",
    "/audit/access",
    "/audit/changes",
    "/people",
    "/people/{user}",
    "/keys",
    "/my-keys",
    "/my-calls",
    "/connect",
    "/connect/preview",
    "/accounts",
    "/accounts/{id}",
];

macro_rules! assets {
    ($($media_type:literal: $($name:literal)*;)*) => {
        &[$($((concat!("/assets/", $name), $media_type, include_str!(concat!("../assets/", $name))),)*)*]
    };
}

/// Each file's path, media type and text.
const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/javascript; charset=utf-8":
        "frame.js" "lib/aim.js" "lib/api.js" "lib/bundle.js" "lib/diff.js" "lib/dom.js"
        "lib/hidden.js" "lib/json.js" "lib/live.js" "lib/names.js" "lib/navigation.js" "lib/sso.js"
        "lib/words.js" "main.js" "pages/accounts.js" "pages/approval.js" "pages/audit.js"
        "pages/away.js" "pages/call.js" "pages/changes.js" "pages/colleagues.js" "pages/connect.js"
        "pages/draft.js" "pages/editor.js" "pages/evidence.js" "pages/granting.js"
        "pages/grants.js" "pages/group.js" "pages/inbox.js" "pages/keys.js" "pages/overview.js"
        "pages/own-calls.js" "pages/own-keys.js" "pages/people.js" "pages/policy.js"
        "pages/preview.js" "pages/proposals.js" "pages/runs.js" "pages/servers.js"
        "pages/sign-in.js" "pages/tasks.js" "pages/trial.js" "pages/vote.js" "parts/actions.js"
        "parts/budgets.js" "parts/calls.js" "parts/charts.js" "parts/comparison.js"
        "parts/diffs.js" "parts/group.js" "parts/held.js" "parts/icons.js" "parts/keys.js"
        "parts/layout.js" "parts/notifications.js" "parts/provenance.js" "parts/records.js"
        "parts/states.js" "parts/stops.js" "parts/syntax.js" "parts/values.js" "parts/views.js"
        "parts/witnesses.js"
        "pages/audit-approval.js" "pages/audit-exceptions.js" "pages/audit-sample.js"
        "pages/audit-text.js" "parts/questions.js"
        "routes.js"
        "pages/access.js" "pages/access-changes.js"
        "lib/period.js" "parts/unknown.js";
    "text/css; charset=utf-8":
        "styles/base.css" "styles/data.css" "styles/frame.css" "styles/inbox.css"
        "styles/parts.css" "styles/views.css";
    "image/svg+xml":
        "icon.svg";
};

/// The link that spends `token`. A browser sends no fragment, so the token reaches no log, and a
/// preview of the link cannot spend it.
pub fn sign_in_link(admin_url: &str, token: &SecretString) -> String {
    format!("{}/sign-in#{}", admin_url.trim_end_matches('/'), token.expose_secret())
}

pub(crate) fn routes() -> Router<Engine> {
    let pages = PAGES.iter().map(|path| (*path, get(Html(SHELL))));
    let assets =
        ASSETS.iter().map(|&(path, kind, text)| (path, get(([(CONTENT_TYPE, kind)], text))));
    pages.chain(assets).fold(Router::new(), |router, (path, route)| router.route(path, route))
}
