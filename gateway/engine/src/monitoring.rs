//! What a monitor is told of the gateway.

use lockgate_telemetry::Scrape;
use lockgate_upstream::State;
use tokio::time::timeout;

use crate::Engine;
use crate::lifecycle::PROBE;

impl Engine {
    /// Every metric, as of now. A store that cannot be read takes only its own figures with it.
    pub async fn scrape(&self) -> Scrape {
        let mut scrape = self.telemetry().scrape();
        let release = [(env!("CARGO_PKG_VERSION"), 1)];
        scrape.gauges("lockgate_build_info", "The release that runs", "version", release);
        scrape.flag("lockgate_ready", "Whether /readyz says so", self.is_ready().await);
        let (help, in_force) = ("Whether the last reload took", self.refusal().is_none());
        scrape.flag("lockgate_reload_ok", help, in_force);
        let help = "Records that this process has added to the audit log";
        scrape.counters("lockgate_records", help, "event", self.reader().appended());

        let servers = self.servers();
        let down = servers.iter().map(|(name, it)| (name, (it.state == State::Down).into()));
        scrape.gauges("lockgate_server_down", "Whether a server is down", "server", down);
        let sessions = servers.iter().map(|(name, it)| (name, it.sessions as u64));
        scrape.gauges("lockgate_server_sessions", "Sessions or processes", "server", sessions);

        if let Ok(Ok(backlog)) = timeout(PROBE, self.reader().backlog()).await {
            let help = "Unfinished calls, on all replicas";
            scrape.gauges("lockgate_open_calls", help, "state", backlog.calls);
            let help = "Records that a webhook, Slack or a sink has yet to deal with";
            scrape.gauges("lockgate_delivery_lag", help, "destination", backlog.deliveries);
        }
        scrape
    }
}
