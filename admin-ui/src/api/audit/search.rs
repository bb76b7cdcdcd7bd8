//! Searching the log. An empty answer must not pass for proof that nothing happened, so it comes
//! with all that may explain it.

use axum::Json;
use axum::extract::State;
use lockgate_audit::{Event, Outcome};
use lockgate_engine::Engine;
use lockgate_source::{did_you_mean, suggestion};
use lockgate_store::{LogFilter, Period};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Entry, Moment, Searched, Times, archives, text};
use crate::api::{Page, people, principal_id};
use crate::auth::Person;
use crate::extract::{Paging, Query};
use crate::problem::{Problem, Result};

/// Which records are wanted: those that match every member that is set.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// At or after this time: RFC 3339, a date in UTC, or how long ago, such as `24h`.
    #[param(value_type = Option<String>)]
    pub from: Option<Moment>,
    /// Before this time.
    #[param(value_type = Option<String>)]
    pub to: Option<Moment>,
    /// About the call with this id.
    pub call: Option<String>,
    /// About or by this principal, as `ci` or `key:ci`. An address is taken for `user`.
    pub principal: Option<String>,
    /// About or by the person with this address, under any of their principals.
    pub user: Option<String>,
    /// About runs of this name.
    pub run: Option<String>,
    /// About this server.
    pub server: Option<String>,
    /// About this tool, by its name at its server.
    pub tool: Option<String>,
    /// Decided by this rule.
    pub rule: Option<String>,
    /// Of this event, such as `call.denied`.
    pub event: Option<String>,
    /// With this outcome, such as `failed`.
    #[param(value_type = Option<String>)]
    pub outcome: Option<Outcome>,
    /// Whose kept arguments, result or notes have each of these words, in any case. A page may then
    /// be short or empty, and yet have a `next`.
    pub text: Option<String>,
    /// With a higher index than this, for following the log.
    pub after: Option<u64>,
}

/// Some of what a search has found.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Found<T> {
    /// The items.
    pub items: Vec<T>,
    /// The `cursor` of the next page, unless this is the last.
    pub next: Option<String>,
    /// Why there may be less than was looked for: a name that nothing has, or an archive.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Only in a search by `text`: how much this page has read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub searched: Option<Searched>,
}

/// Whose records or calls are wanted.
#[derive(Debug, Default)]
pub(crate) struct Whose {
    /// The id of one principal.
    pub(crate) principal: Option<String>,
    /// The ids of all of one person's.
    pub(crate) person: Option<Vec<String>>,
}

/// The records that match, the latest first.
#[utoipa::path(get, path = "/audit", tag = "audit", params(Filter, Paging),
    responses((status = OK, body = Found<Entry>)))]
pub(super) async fn search_log(
    State(engine): State<Engine>,
    auditor: Person,
    Query(mut filter): Query<Filter>,
    paging: Paging,
) -> Result<Json<Found<Entry>>> {
    let words = filter.text.take();
    let filter = filter.resolve(&engine).await?;
    let paging = paging.by_number()?;
    if let Some(words) = words {
        return text::search(&engine, auditor.actor(), &words, filter, paging).await.map(Json);
    }
    let page = engine.audit().search(filter.clone(), paging).await?;
    let page = Page::of(page, |entry| Entry::new(entry.index, entry.record));
    Found::explained(&engine, page, &filter).await.map(Json)
}

impl Filter {
    /// The same in the log's own names.
    pub(crate) async fn resolve(self, engine: &Engine) -> Result<LogFilter> {
        let Self {
            from,
            to,
            call,
            principal,
            user,
            run,
            server,
            tool,
            rule,
            event,
            outcome,
            text: _,
            after,
        } = self;
        if let Some(event) = event.as_deref().filter(|event| Event::named(event).is_none()) {
            let near = did_you_mean(event, Event::ALL.iter().map(Event::as_str));
            return Err(Problem::bad_request(format!("there is no event `{event}`")).suggest(near));
        }
        let Period { from, to } = Times { from, to }.period()?;
        let Whose { principal, person: principals } = Whose::named(engine, principal, user).await?;
        // Listings and policies write `SERVER/TOOL`. A tool with a `/` of its own needs `server`.
        let (server, tool) = match tool.as_deref().and_then(|tool| tool.split_once('/')) {
            Some((its_server, name)) if server.is_none() => {
                (Some(its_server.into()), Some(name.into()))
            }
            _ => (server, tool),
        };
        let outcome = outcome.map(|outcome| outcome.to_string());
        Ok(LogFilter {
            from,
            to,
            call,
            principal,
            principals,
            run,
            server,
            tool,
            rule,
            event,
            outcome,
            after,
        })
    }
}

impl Whose {
    /// Fails if nobody has the address that is given.
    pub(crate) async fn named(
        engine: &Engine,
        principal: Option<String>,
        user: Option<String>,
    ) -> Result<Self> {
        let is_address = |name: &str| name.contains('@') && !people::address(name).contains(':');
        let (principal, user) = match (principal, user) {
            (Some(name), None) if is_address(&name) => (None, Some(name)),
            named => named,
        };
        let principal = principal.as_deref().map(principal_id);
        let Some(user) = user else { return Ok(Self { principal, person: None }) };

        let user = people::address(user.trim());
        let identity = engine.identity();
        let ids = identity.ids_in_the_log(&identity.person(user).await?).await?;
        if ids.is_empty() {
            return Err(people::nobody(engine, user).await?);
        }
        Ok(Self { principal, person: Some(ids.into_iter().collect()) })
    }
}

impl<T> Found<T> {
    /// A page of what `filter` has found, with its notes. Whoever follows the log has had those.
    pub(crate) async fn explained(
        engine: &Engine,
        page: Page<T>,
        filter: &LogFilter,
    ) -> Result<Self> {
        let mut notes = Vec::new();
        if filter.after.is_none() {
            let archived = archives::reached_by(engine, filter).await?;
            // An archived call is not an unknown one.
            if page.items.is_empty() && (filter.call.is_none() || archived.is_empty()) {
                notes = unknown_names(engine, filter).await?;
            }
            notes.extend(archived);
        }
        Ok(Self { items: page.items, next: page.next, notes, searched: None })
    }
}

/// Says of each name in `filter` that nothing has it, if neither the gateway as it now is nor any
/// record in store does.
pub(super) async fn unknown_names(engine: &Engine, filter: &LogFilter) -> Result<Vec<String>> {
    if filter.is_period() {
        return Ok(Vec::new());
    }
    let principals = engine.identity().principals().await?;
    let principals = principals.iter().map(|principal| principal.id().to_string()).collect();
    let servers = engine.config().servers.iter().map(|server| server.name.to_string()).collect();
    let rules = engine.policy().summary().rules.iter().map(|rule| rule.name.to_string()).collect();
    let tools = match filter.tool {
        Some(_) => engine.reader().pins().await?.into_iter().map(|pin| pin.tool).collect(),
        None => Vec::new(),
    };
    type Member = fn(&mut LogFilter) -> &mut Option<String>;
    let members: [(&str, Member, Vec<String>); 6] = [
        ("principal", |it| &mut it.principal, principals),
        ("server", |it| &mut it.server, servers),
        ("tool", |it| &mut it.tool, tools),
        ("rule", |it| &mut it.rule, rules),
        ("run", |it| &mut it.run, Vec::new()),
        ("call", |it| &mut it.call, Vec::new()),
    ];

    let mut notes = Vec::new();
    let mut filter = filter.clone();
    for (noun, member, known) in members {
        let Some(name) = member(&mut filter).take().filter(|name| !known.contains(name)) else {
            continue;
        };
        let mut alone = LogFilter::default();
        *member(&mut alone) = Some(name.clone());
        let one = lockgate_store::Paging { cursor: None, limit: Some(1) };
        if engine.audit().search(alone, one).await?.items.is_empty() {
            let near = did_you_mean(&name, known.iter().map(String::as_str));
            let guess = suggestion(near);
            notes.push(format!("no {noun} is known as `{name}`{guess}"));
        }
    }
    Ok(notes)
}
