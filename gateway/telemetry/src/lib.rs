//! Metrics for Prometheus and traces over OTLP, in OpenTelemetry's conventions for MCP.
//!
//! This crate owns what is measured, and under which names. It decides nothing, never makes a call
//! wait, and reads no argument or result. No caller can choose the value of a metric's label.

mod context;
mod export;
mod metrics;
mod operation;
mod span;

pub use context::TraceHeaders;
pub use metrics::{CONTENT_TYPE, Scrape};
pub use operation::{Sending, Serving};

/// The measurements of one gateway.
#[derive(Debug)]
pub struct Telemetry {
    durations: metrics::Durations,
    exporter: Option<export::Exporter>,
}

impl Telemetry {
    /// Without `tracing`, no span is made and no task runs.
    pub fn start(tracing: Option<&lockgate_config::Tracing>) -> Result<Self, lockgate_net::Error> {
        let exporter = tracing.map(export::Exporter::start).transpose()?;
        Ok(Self { durations: metrics::Durations::new(), exporter })
    }

    /// Gives the spans that are still queued a moment to leave.
    pub async fn stop(&self) {
        if let Some(exporter) = &self.exporter {
            exporter.stop().await;
        }
    }
}
