use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    time::Duration,
};

use globset::GlobMatcher;
use lockgate_audit::witness::WitnessKey;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Endpoint, Webhook};

/// What the log keeps of calls, and where its checkpoints go.
#[derive(Clone, Debug)]
pub struct Audit {
    /// The age at which payloads are erased, if they ever are.
    pub retention: Option<Duration>,
    /// How often a log that has grown is signed.
    pub checkpoint_every: Duration,
    /// A file for the latest checkpoint. Earlier ones are kept in a folder beside it.
    pub checkpoint_file: Option<PathBuf>,
    /// A webhook that checkpoints are sent to.
    pub checkpoint_webhook: Option<Webhook>,
    /// The witnesses that cosign checkpoints, by name.
    pub witnesses: BTreeMap<String, Witness>,
    pub(crate) payloads: PayloadMode,
    pub(crate) payloads_of_servers: HashMap<String, PayloadMode>,
    pub(crate) payloads_of_tools: Vec<(GlobMatcher, PayloadMode)>,
}

/// A witness of C2SP's tlog-witness.
#[derive(Clone, Debug)]
pub struct Witness {
    /// What goes before `/add-checkpoint`.
    pub endpoint: Endpoint,
    /// The key that it cosigns with.
    pub key: WitnessKey,
}

/// How much of a call's arguments and result the log keeps. A stricter mode is greater.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum PayloadMode {
    /// All of them.
    #[default]
    Kept,
    /// All but what looks like a secret.
    Masked,
    /// Their digests alone.
    Digest,
}

impl Audit {
    /// The strictest mode that is set for this server or tool, or else the general one.
    pub fn payload_mode(&self, server: &str, tool: &str) -> PayloadMode {
        let of_tool = self
            .payloads_of_tools
            .iter()
            .filter(|(glob, _)| glob.is_match(format!("{server}/{tool}")))
            .map(|(_, mode)| mode);
        of_tool.chain(self.payloads_of_servers.get(server)).max().copied().unwrap_or(self.payloads)
    }
}
