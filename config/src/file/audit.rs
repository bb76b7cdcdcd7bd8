use indexmap::IndexMap;
use lockgate_source::HumanDuration;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{At, Headers, Webhook};
use crate::PayloadMode;

/// What the log keeps of calls, and where its checkpoints go.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Audit {
    /// How much of a call's arguments and result is kept. Default: "kept".
    pub payloads: Option<PayloadMode>,
    /// Other modes, by a glob on `SERVER/TOOL`. Of those that match and the server's own
    /// `payloads`, the strictest wins.
    pub payloads_of: IndexMap<At<String>, PayloadMode>,
    /// The age at which payloads are erased. Default: never.
    pub retention: Option<At<HumanDuration>>,
    /// How often a log that has grown is signed. Default: "1m".
    pub checkpoint_every: Option<At<HumanDuration>>,
    /// A file for the latest checkpoint. Earlier ones are kept in a folder beside it.
    pub checkpoint_file: Option<At<String>>,
    /// A webhook that checkpoints are sent to.
    pub checkpoint_webhook: Option<Webhook>,
}

/// A witness that cosigns the log's checkpoints, by C2SP's tlog-witness.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Witness {
    /// Its http or https URL, without `/add-checkpoint`.
    pub url: At<String>,
    /// Its public key, spelled `NAME+ID+KEY`.
    pub key: At<String>,
    /// Headers to send with every request.
    pub headers: Option<Headers>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<At<String>>,
}
