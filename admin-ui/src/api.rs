//! The routes under `/api/v1`, a resource a module, and the types that they take and give.

pub mod accounts;
pub mod approvals;
pub mod audit;
pub mod calls;
mod changes;
mod clients;
mod config;
pub mod deputy;
mod description;
pub mod grants;
pub mod keys;
pub mod own_calls;
mod own_keys;
pub mod people;
pub mod policy;
mod preview;
pub mod principals;
pub mod runs;
pub mod servers;
mod session;
mod slack;
mod sso;
mod statistics;
pub mod stops;
mod story;
pub mod tasks;
pub mod tools;

use axum::Router;
use lockgate_engine::Engine;
use lockgate_policy::Subject;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::OpenApi;

use crate::auth::Routes;

/// What the path of every route begins with.
pub const PREFIX: &str = "/api/v1";

/// Some items of a list.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    /// The items.
    pub items: Vec<T>,
    /// The `cursor` of the next page, unless this is the last.
    pub next: Option<String>,
}

/// A request that takes nothing but why it is made.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reason {
    /// Kept in the log, as a payload.
    pub reason: Option<String>,
}

/// The body of a request that takes nothing.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

/// The description of every route, generated from the routes themselves.
pub fn openapi() -> OpenApi {
    let (_, document) = resources();
    description::complete(document)
}

pub(crate) fn routes() -> Router<Engine> {
    let (router, _) = resources();
    router.merge(slack::routes())
}

fn resources() -> (Router<Engine>, OpenApi) {
    let resources = [
        approvals::routes(),
        deputy::routes(),
        grants::routes(),
        tasks::routes(),
        calls::routes(),
        own_calls::routes(),
        story::routes(),
        runs::routes(),
        stops::routes(),
        servers::routes(),
        accounts::routes(),
        tools::routes(),
        keys::routes(),
        own_keys::routes(),
        people::routes(),
        principals::routes(),
        policy::routes(),
        config::routes(),
        audit::routes(),
        statistics::routes(),
        clients::routes(),
        preview::routes(),
        session::routes(),
        sso::routes(),
        changes::routes(),
        description::routes(),
    ];
    let all = resources.into_iter().fold(Routes::default(), Routes::merge);
    all.finish(description::head(), PREFIX)
}

/// The id of a principal that a person has named: `ci` stands for `key:ci`.
pub fn principal_id(name: &str) -> String {
    if name.contains(':') || name == "anonymous" {
        name.to_owned()
    } else {
        Subject::id_of_key(name)
    }
}

impl<T> Page<T> {
    fn of<S>(page: lockgate_store::Page<S>, view: impl FnMut(S) -> T) -> Self {
        Self { items: page.items.into_iter().map(view).collect(), next: page.next }
    }
}

/// A whole list, as its only page.
impl<T> FromIterator<T> for Page<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self { items: items.into_iter().collect(), next: None }
    }
}
