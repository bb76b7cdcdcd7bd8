//! The entries of a server's lists.

use std::sync::Arc;

use lockgate_audit::Digest;
use lockgate_config::ServerConfig;
use lockgate_policy::ToolFacts;
use lockgate_store::PinState;
use lockgate_wire::headers::{InvalidMark, MirroredArguments};
use lockgate_wire::{Json, ListKind, Object};

use super::{memory, names, overrides};

const PENDING: &str = "This tool is new or has changed, and waits for an operator to accept it \
                       (`lockgate tools diff`).";
const MISFIT: &str = "This tool lacks an argument that the operator fixes, and waits for the config \
                      to be mended (`lockgate servers`).";

/// A tool, prompt, resource or template.
#[derive(Debug)]
pub(super) struct Item {
    /// Its own name, URI or URI template.
    pub(super) name: Arc<str>,
    /// Its name on its server's route, which an override may change.
    pub(super) offered_name: Arc<str>,
    /// Its name on the other routes.
    pub(super) merged_name: Arc<str>,
    /// As its server wrote it, but for credentials and an override.
    pub(super) definition: Object,
    pub(super) tool: Option<Arc<Tool>>,
}

/// One definition of a tool, ready to be called.
#[derive(Debug)]
pub(crate) struct Tool {
    pub(crate) digest: Digest,
    pub(crate) state: PinState,
    pub(crate) facts: ToolFacts,
    pub(crate) mirrored: Arc<MirroredArguments>,
    /// Its `execution.taskSupport`.
    pub(crate) task_support: Option<String>,
    /// Its override fixes an argument that it lacks. The one that was meant would be the model's.
    pub(super) is_misfit: bool,
    schema: Json,
    schema_digest: Digest,
    validates: bool,
}

impl Item {
    /// None for an entry that has no name.
    pub(super) fn new(server: &ServerConfig, kind: ListKind, json: &Json) -> Option<Self> {
        let definition = copy_of(json).as_object()?;
        let name: Arc<str> = (*definition.string(kind.key())?).into();
        let offered_name = match server.offered_name(&name) {
            other if kind == ListKind::Tools && *other != *name => other.into(),
            _ => name.clone(),
        };
        let merged_name = match kind {
            ListKind::Tools | ListKind::Prompts => {
                crate::caller::check_name("a name", &name).ok()?;
                names::merged(&server.name, &offered_name).into()
            }
            ListKind::Resources | ListKind::Templates => name.clone(),
        };
        Some(Self { name, offered_name, merged_name, definition, tool: None })
    }

    /// The entry of a tool, once its server's own definition has been pinned.
    pub(super) fn offering(mut self, server: &ServerConfig, tool: Tool) -> Self {
        if let Some(settings) = server.tools.get(&*self.name) {
            overrides::redefine(settings, &mut self.definition);
        }
        Self { tool: Some(tool.into()), ..self }
    }
}

impl Tool {
    pub(crate) const REJECTED: &str = "An operator has rejected this tool's definition.";

    pub(crate) fn new(
        server: &ServerConfig,
        definition: &Object,
        digest: Digest,
        state: PinState,
    ) -> Result<Self, InvalidMark> {
        let schema = definition.get("inputSchema").cloned().unwrap_or(Json::TRUE);
        let parsed = schema.read().unwrap_or(true.into());
        let mirrored = MirroredArguments::of_schema(&parsed)?;
        let settings = definition.string("name").and_then(|name| server.tools.get(&*name));
        Ok(Self {
            digest,
            state,
            facts: facts(Some(server), definition, state),
            mirrored: Arc::new(mirrored),
            task_support: definition.object("execution").and_then(|it| it.read("taskSupport")),
            is_misfit: settings.is_some_and(|it| !it.unknown_arguments(&parsed).is_empty()),
            schema_digest: Digest::of(schema.text().as_bytes()),
            schema,
            validates: server.check_arguments,
        })
    }

    /// Says why the tool may not be called with `arguments`, if it may not.
    pub(crate) fn check(&self, arguments: &serde_json::Value) -> Result<(), String> {
        match self.state {
            PinState::Pinned | PinState::Accepted if self.is_misfit => Err(MISFIT.into()),
            PinState::Pinned | PinState::Accepted => {
                memory::schema(&self.schema, self.schema_digest, self.validates).check(arguments)
            }
            PinState::Pending => Err(PENDING.into()),
            PinState::Rejected => Err(Self::REJECTED.into()),
        }
    }
}

/// A slice of a server's message would keep all of that message.
pub(super) fn copy_of(json: &Json) -> Json {
    Json::parse(json.text().to_owned()).unwrap_or(Json::NULL)
}

/// The operator's word, else the server's if that is trusted, else what the specification assumes.
pub(super) fn facts(
    server: Option<&ServerConfig>,
    definition: &Object,
    state: PinState,
) -> ToolFacts {
    let trusted = state == PinState::Accepted || server.is_some_and(|it| it.trust_annotations);
    let mut hints = definition.object("annotations").filter(|_| trusted).unwrap_or_default();
    if let (Some(server), Some(name)) = (server, definition.string("name"))
        && let Some(settings) = server.tools.get(&*name)
    {
        overrides::set_hints(settings, &mut hints);
    }
    ToolFacts::hinted(|name| hints.read(name))
}
