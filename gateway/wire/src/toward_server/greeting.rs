//! How the gateway and a server introduce themselves, in either era.

use serde_json::json;

use super::{Violation, without_tasks};
use crate::{
    Client, Json, ListKind, Object, Params, Revision, RpcError, TASKS_EXTENSION, code, meta,
};

/// What a server says of itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Description {
    /// The revision that the gateway speaks with it.
    pub revision: Revision,
    /// Its name and version.
    pub info: Option<Json>,
    /// Its capabilities, without either form of Tasks.
    pub capabilities: Object,
    /// Advice for the model.
    pub instructions: Option<String>,
    /// Whether it can make a task of a call.
    pub has_tasks: bool,
}

impl Description {
    /// Reads the result of `server/discover`; none if it is not that of a modern server.
    pub fn discovered(result: &Object) -> Option<Self> {
        let revisions: Vec<String> = result.read("supportedVersions")?;
        let info = result.object("_meta").and_then(|it| it.get(meta::SERVER_INFO).cloned());
        (revisions.iter().any(|revision| revision == Revision::MODERN.as_str()))
            .then(|| Self::read(Revision::MODERN, result, info, &["extensions", TASKS_EXTENSION]))
    }

    /// Reads the result of `initialize`.
    pub fn initialized(result: &Object) -> Result<Self, Violation> {
        let date = result.string("protocolVersion").ok_or(Violation::Member("protocolVersion"))?;
        let revision =
            Revision::parse(&date).ok_or_else(|| Violation::Revision(date.to_string()))?;
        // A server that shakes hands is legacy, whatever date it names.
        let revision = revision.min(Revision::LATEST_LEGACY);
        Ok(Self::read(revision, result, None, &["tasks", "requests", "tools", "call"]))
    }

    /// The lists whose changes the server announces.
    pub fn announced_lists(&self) -> impl Iterator<Item = ListKind> {
        ListKind::ALL.into_iter().filter(|kind| {
            self.capabilities.object(kind.capability()).is_some_and(|it| it.is_true("listChanged"))
        })
    }

    fn read(revision: Revision, result: &Object, info: Option<Json>, tasks_at: &[&str]) -> Self {
        let capabilities = result.object("capabilities").unwrap_or_default();
        let tasks =
            tasks_at.iter().try_fold(capabilities.clone(), |within, key| within.object(key));
        Self {
            revision,
            info: info.or_else(|| result.get("serverInfo").cloned()),
            capabilities: without_tasks(capabilities),
            instructions: result.read("instructions"),
            has_tasks: tasks.is_some(),
        }
    }
}

/// The gateway as a client that can answer `features`: `elicitation`, `sampling` or `roots`.
pub fn gateway_client<'a>(features: impl IntoIterator<Item = &'a str>) -> Client {
    let mut capabilities = Object::new();
    for feature in features {
        let parts = match feature {
            "elicitation" => json!({ "form": {}, "url": {} }),
            "sampling" => json!({ "tools": {} }),
            _ => json!({}),
        };
        capabilities.set(feature, parts);
    }
    let info = json!({ "name": "lockgate", "version": env!("CARGO_PKG_VERSION") });
    Client { revision: Revision::MODERN, info: Some(info.into()), capabilities, log_level: None }
}

/// The parameters of `initialize`.
pub fn initialize(client: &Client, revision: Revision) -> Params {
    Object::new()
        .with("protocolVersion", revision.as_str())
        .with("capabilities", client.capabilities.clone())
        .with_some("clientInfo", client.info.clone())
        .into()
}

/// The revisions that a server offers as it refuses ours.
pub fn offered_revisions(error: &RpcError) -> Option<Vec<String>> {
    let data = error.data.as_ref().filter(|_| error.code == code::UNSUPPORTED_REVISION)?;
    data.as_object()?.read("supported")
}
