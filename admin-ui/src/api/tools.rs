//! Pinned definitions of tools and of servers' instructions, and a person's word on them.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::{Definition, Pin, PinState, Review as Word};
use serde::{Deserialize, Serialize};
use similar::TextDiff;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Page, Routes, servers};
use crate::auth::Person;
use crate::extract::{Body, Query};
use crate::problem::{Problem, Result};
use crate::text::outline;

/// One definition of a tool, or of a server's instructions.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Tool {
    /// Whose it is.
    pub server: String,
    /// The tool's name; empty for the server's instructions.
    pub tool: String,
    /// `pinned` (usable), `accepted` (a person has looked at it too), `pending` (hidden until a
    /// person accepts it) or `rejected` (hidden by a person).
    #[schema(value_type = String)]
    pub state: PinState,
    /// Identifies the definition.
    #[schema(value_type = String)]
    pub digest: Digest,
    /// When it was first seen.
    pub seen: Timestamp,
    /// Since when its server no longer offers it. Its state holds again if that comes back to it.
    #[serde(default)]
    pub withdrawn: Option<Timestamp>,
    /// Whether a person has taken note of that.
    #[serde(default)]
    pub dismissed: bool,
    /// The definition as the server wrote it.
    #[schema(value_type = Value)]
    pub definition: lockgate_wire::Json,
    /// The signs of hidden instructions or invisible text in it.
    #[serde(default)]
    pub flags: Vec<Flag>,
}

/// One reason for a person to read a definition before a model does.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Flag {
    /// What the definition does, as in "it has invisible characters".
    pub why: String,
    /// The first place where it does, as the server wrote it.
    pub excerpt: String,
    /// What that place's invisible characters spell, if they are tags that mirror ASCII.
    pub spells: Option<String>,
}

/// A pending definition, beside the latest usable one.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ToolChange {
    /// Whose it is.
    pub server: String,
    /// The tool's name; empty for the server's instructions.
    pub tool: String,
    /// The digest by which to accept it.
    #[schema(value_type = String)]
    pub digest: Digest,
    /// The digest of the usable definition, unless the tool is new.
    #[schema(value_type = Option<String>)]
    pub previous: Option<Digest>,
    /// Since when its server no longer offers it, so that it hides nothing from agents.
    #[serde(default)]
    pub withdrawn: Option<Timestamp>,
    /// The state of what the server offers under this name now. Null if it has removed the tool.
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    pub offered: Option<PinState>,
    /// A unified diff of their outlines, with hidden characters spelt out.
    pub diff: String,
    /// The signs of hidden instructions or invisible text in the pending one.
    #[serde(default)]
    pub flags: Vec<Flag>,
}

/// Which definitions are wanted.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Those of this server.
    pub server: Option<String>,
    /// Those of this tool; if empty, the instructions.
    pub tool: Option<String>,
    /// If false, the servers are not asked first.
    pub refresh: Option<bool>,
}

/// Exactly the definition that a person saw.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    /// Whose it is.
    pub server: String,
    /// The tool's name; empty for the server's instructions.
    pub tool: String,
    /// The digest that was seen.
    #[schema(value_type = String)]
    pub digest: Digest,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(list_tools))
        .route(Action::ReadState, routes!(diff_tools))
        .route(Action::Manage, routes!(accept_tool))
        .route(Action::Manage, routes!(reject_tool))
        .route(Action::Manage, routes!(undo_acceptance))
        .route(Action::Manage, routes!(dismiss_tool))
}

/// Every definition that has been seen, after another look at the servers.
#[utoipa::path(get, path = "/tools", tag = "tools", params(Filter),
    responses((status = OK, body = Page<Tool>)))]
async fn list_tools(
    State(engine): State<Engine>,
    reader: Person,
    Query(filter): Query<Filter>,
) -> Result<Json<Page<Tool>>> {
    Ok(Json(current(&engine, &reader, filter).await?.into_iter().map(Tool::from).collect()))
}

/// What has changed in each definition that is pending, and not dismissed.
#[utoipa::path(get, path = "/tools/diff", tag = "tools", params(Filter),
    responses((status = OK, body = Page<ToolChange>)))]
async fn diff_tools(
    State(engine): State<Engine>,
    reader: Person,
    Query(filter): Query<Filter>,
) -> Result<Json<Page<ToolChange>>> {
    let all = current(&engine, &reader, filter).await?;
    let tools = all.chunk_by(|a, b| (&a.pin.server, &a.pin.tool) == (&b.pin.server, &b.pin.tool));
    let changes = tools.flat_map(|tool| {
        let pending = tool.iter().filter(|it| it.pin.state == PinState::Pending && !it.dismissed);
        pending.map(|it| ToolChange::among(tool, it))
    });
    Ok(Json(changes.collect()))
}

/// Accepts one definition: it becomes usable, and its annotations count.
#[utoipa::path(post, path = "/tools/accept", tag = "tools", request_body = Review,
    responses((status = OK, body = Tool)))]
async fn accept_tool(
    State(engine): State<Engine>,
    admin: Person,
    Body(seen): Body<Review>,
) -> Result<Json<Tool>> {
    review(&engine, &admin, seen, Word::Accept).await
}

/// Rejects one definition: it is neither listed nor callable until somebody accepts it.
#[utoipa::path(post, path = "/tools/reject", tag = "tools", request_body = Review,
    responses((status = OK, body = Tool)))]
async fn reject_tool(
    State(engine): State<Engine>,
    admin: Person,
    Body(seen): Body<Review>,
) -> Result<Json<Tool>> {
    review(&engine, &admin, seen, Word::Reject).await
}

/// Puts an accepted definition back in the state that it had before. 409 if it is not accepted.
#[utoipa::path(post, path = "/tools/undo", tag = "tools", request_body = Review,
    responses((status = OK, body = Tool)))]
async fn undo_acceptance(
    State(engine): State<Engine>,
    admin: Person,
    Body(seen): Body<Review>,
) -> Result<Json<Tool>> {
    review(&engine, &admin, seen, Word::Undo).await
}

/// Takes note that a server no longer offers a definition. 409 if it still does.
#[utoipa::path(post, path = "/tools/dismiss", tag = "tools", request_body = Review,
    responses((status = OK, body = Tool)))]
async fn dismiss_tool(
    State(engine): State<Engine>,
    admin: Person,
    Body(seen): Body<Review>,
) -> Result<Json<Tool>> {
    review(&engine, &admin, seen, Word::Dismiss).await
}

async fn review(engine: &Engine, admin: &Person, seen: Review, word: Word) -> Result<Json<Tool>> {
    let Review { server, tool, digest } = seen;
    let applied = engine.review(&server, &tool, digest, word, &admin.actor()).await?;
    let Some(now) = engine.reader().definition(&server, &tool, digest).await? else {
        return Err(Problem::not_found("that tool has no definition with that digest"));
    };
    match word {
        Word::Undo if !applied => {
            Err(Problem::conflict(format!("that definition is {}, not accepted", now.pin.state)))
        }
        Word::Dismiss if !now.dismissed => {
            Err(Problem::conflict("its server offers that definition; accept it or reject it"))
        }
        _ => Ok(Json(now.into())),
    }
}

async fn current(engine: &Engine, asker: &Person, filter: Filter) -> Result<Vec<Definition>> {
    filter.server.as_deref().map(|name| servers::check_exists(engine, name)).transpose()?;
    if filter.refresh != Some(false) {
        engine.refresh_tools(&asker.0).await;
    }
    let mut pins = engine.reader().definitions().await?;
    pins.retain(|Definition { pin, .. }| {
        engine.config().server(&pin.server).is_some()
            && filter.server.as_ref().is_none_or(|server| *server == pin.server)
            && filter.tool.as_ref().is_none_or(|tool| *tool == pin.tool)
    });
    match filter.tool {
        Some(tool) if pins.is_empty() && !tool.is_empty() => {
            Err(Problem::not_found(format!("no tool `{tool}` has been seen there")))
        }
        _ => Ok(pins),
    }
}

impl ToolChange {
    /// `all` are the tool's definitions, in the order in which they were on offer.
    fn among(all: &[Definition], Definition { pin: pending, withdrawn, .. }: &Definition) -> Self {
        let usable = all.iter().map(|it| &it.pin).rfind(|pin| pin.state.is_usable());
        let offered = all.last().filter(|it| it.withdrawn.is_none());
        let before = usable.map(|pin| outline(&pin.definition)).unwrap_or_default();
        let after = outline(&pending.definition);
        // A server chooses both texts, so the search for the shortest diff is cut short.
        let patience = std::time::Duration::from_millis(100);
        let diff = TextDiff::configure().timeout(patience).diff_lines(&before, &after);
        Self {
            server: pending.server.clone(),
            tool: pending.tool.clone(),
            digest: pending.digest,
            previous: usable.map(|pin| pin.digest),
            withdrawn: *withdrawn,
            offered: offered.map(|it| it.pin.state),
            diff: diff.unified_diff().to_string(),
            flags: Flag::all_of(pending),
        }
    }
}

impl Flag {
    fn all_of(pin: &Pin) -> Vec<Self> {
        let flags = pin.flags().into_iter();
        flags.map(|it| Self { why: it.why, excerpt: it.excerpt, spells: it.spells }).collect()
    }
}

/// For a definition that its server has just offered.
impl From<Pin> for Tool {
    fn from(pin: Pin) -> Self {
        Definition { pin, withdrawn: None, dismissed: false }.into()
    }
}

impl From<Definition> for Tool {
    fn from(Definition { pin, withdrawn, dismissed }: Definition) -> Self {
        let flags = Flag::all_of(&pin);
        let Pin { server, tool, digest, definition, state, seen } = pin;
        Self { server, tool, state, digest, seen, withdrawn, dismissed, definition, flags }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_that_cannot_be_seen_shows_in_the_diff() {
        let pin = |description: &str, state| Pin {
            server: "pay".into(),
            tool: "refund".into(),
            digest: Digest::of(description.as_bytes()),
            definition: serde_json::json!({ "description": description }).into(),
            state,
            seen: Timestamp::UNIX_EPOCH,
        };
        let all = [pin("Refunds", PinState::Pinned), pin("Refunds\u{e0041}", PinState::Pending)]
            .map(|pin| Definition { pin, withdrawn: None, dismissed: false });
        assert_eq!(
            ToolChange::among(&all, &all[1]).diff,
            "@@ -1 +1 @@\n-description: \"Refunds\"\n+description: \"Refunds\\u{e0041}\"\n"
        );
    }
}
