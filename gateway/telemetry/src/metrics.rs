//! The metrics, in OpenMetrics text.

use std::fmt;

use lockgate_config::ServerName;
use prometheus_client::encoding::text::encode;
use prometheus_client::encoding::{EncodeLabelValue, LabelValueEncoder};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::Telemetry;

/// The media type of [`Scrape::text`].
pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The buckets of MCP's conventions, in seconds, and two below them for the gateway's own answers.
const BUCKETS: [f64; 16] =
    [0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1., 2., 5., 10., 30., 60., 120., 300.];

/// The metrics at one moment, to which the caller adds what it knows.
#[derive(Debug)]
pub struct Scrape(Registry);

#[derive(Debug)]
pub(crate) struct Durations {
    pub(crate) serving: Histograms<2>,
    pub(crate) sending: Histograms<3>,
}

type Histograms<const LABELS: usize> = Family<[(&'static str, Label); LABELS], Histogram>;

/// A label's value comes from the program or from the config, so there are only so many.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Label {
    Word(&'static str),
    Server(ServerName),
}

impl Telemetry {
    /// Begins a scrape, with what is measured here.
    pub fn scrape(&self) -> Scrape {
        let (mut registry, Durations { serving, sending }) = (Registry::default(), &self.durations);
        let help = "Time from a client's request to its answer, with any wait for approval";
        registry.register("mcp_server_operation_duration_seconds", help, serving.clone());
        let help = "Time from a call's start to its end at its server";
        registry.register("mcp_client_operation_duration_seconds", help, sending.clone());
        if let Some(exporter) = &self.exporter {
            let help = "Spans that did not reach the collector";
            registry.register("lockgate_spans_dropped", help, exporter.dropped.clone());
        }
        Scrape(registry)
    }
}

impl Scrape {
    /// Adds a gauge that is 1 or 0.
    pub fn flag(&mut self, name: &str, help: &str, value: bool) {
        let gauge = Gauge::<i64>::default();
        gauge.set(value.into());
        self.0.register(name, help, gauge);
    }

    /// Adds a gauge for each value of `label`.
    pub fn gauges(
        &mut self,
        name: &str,
        help: &str,
        label: &'static str,
        values: impl IntoIterator<Item = (impl fmt::Display, u64)>,
    ) {
        let family = Family::<_, Gauge>::default();
        for (of, value) in values {
            let value = value.try_into().unwrap_or(i64::MAX);
            family.get_or_create(&[(label, escaped(of))]).set(value);
        }
        self.0.register(name, help, family);
    }

    /// Adds a time, in seconds since 1970, for each set of values of `labels`.
    pub fn times<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&'static str; N],
        values: impl IntoIterator<Item = ([&'a str; N], i64)>,
    ) {
        let family = Family::<Vec<_>, Gauge>::default();
        for (of, time) in values {
            family.get_or_create(&labels.into_iter().zip(of.map(escaped)).collect()).set(time);
        }
        self.0.register(name, help, family);
    }

    /// Adds a counter for each value of `label`.
    pub fn counters(
        &mut self,
        name: &str,
        help: &str,
        label: &'static str,
        values: impl IntoIterator<Item = (impl fmt::Display, u64)>,
    ) {
        let family = Family::<_, Counter>::default();
        for (of, value) in values {
            family.get_or_create(&[(label, escaped(of))]).inc_by(value);
        }
        self.0.register(name, help, family);
    }

    /// The answer to the scrape.
    pub fn text(&self) -> Result<String, fmt::Error> {
        let mut text = String::new();
        encode(&mut text, &self.0).map(|()| text)
    }
}

impl Durations {
    pub(crate) fn new() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(BUCKETS);
        Self {
            serving: Family::new_with_constructor(histogram),
            sending: Family::new_with_constructor(histogram),
        }
    }
}

impl EncodeLabelValue for Label {
    fn encode(&self, encoder: &mut LabelValueEncoder<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => EncodeLabelValue::encode(word, encoder),
            Self::Server(name) => EncodeLabelValue::encode(&name.as_str(), encoder),
        }
    }
}

/// The encoder writes a label's value as it is.
fn escaped(value: impl fmt::Display) -> String {
    value.to_string().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}
