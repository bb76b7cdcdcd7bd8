use lockgate_source::HumanDuration;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{At, Headers};

/// A collector of OpenTelemetry traces.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tracing {
    /// Its route for OTLP over HTTP, such as `http://localhost:4318/v1/traces`.
    pub url: At<String>,
    /// Headers to send with every request.
    pub headers: Option<Headers>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<At<String>>,
    /// The `service.name` of the spans. Default: "lockgate".
    pub service: Option<String>,
    /// The share, from 0 to 1, of the requests with no trace for which one is begun. Default: 1.
    pub sample: Option<At<f64>>,
}

/// How the gateway stops.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Shutdown {
    /// How long it goes on serving once `/readyz` has turned. Default: "0s".
    pub notice: Option<HumanDuration>,
    /// How long running calls may take to end, once `notice` is over. Default: "20s".
    pub drain: Option<At<HumanDuration>>,
}
