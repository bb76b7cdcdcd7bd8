//! What an operator or a monitor is told of the gateway and its servers.

use futures_util::future::join_all;
use lockgate_audit::{Event, Record};
use lockgate_store::Error;
use lockgate_telemetry::Scrape;
use lockgate_upstream::State;
use tokio::time::timeout;

use crate::lifecycle::PROBE;
use crate::replicas::PeerMessage;
use crate::{Engine, Route};

impl Engine {
    /// Finds out whether the servers on the network that have been used are still there.
    pub async fn probe_servers(&self) {
        let catalog = self.catalog();
        join_all(catalog.on(&Route::All).iter().map(|server| server.upstream.probe())).await;
    }

    /// Ends a server's sessions and processes at every replica, on the word of `actor`.
    pub async fn restart_server(&self, server: &str, actor: String) -> Result<(), Error> {
        let record =
            Record { server: Some(server.to_owned()), ..Record::of(Event::ServerRestarted) };
        self.store().recorder.log(record.by(actor), None).await?;
        self.tell_replicas(&PeerMessage::Restart { server: server.to_owned() }).await?;
        self.restart_here(server).await;
        Ok(())
    }

    pub(crate) async fn restart_here(&self, server: &str) {
        if let Some(server) = self.catalog().server(server) {
            tracing::info!(server = %server.name(), "restarting the server");
            server.upstream.restart().await;
        }
    }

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

        // A scrape must not wait for a server, so the next one shows what this probe finds.
        let engine = self.clone();
        tokio::spawn(async move { engine.probe_servers().await });
        let servers = self.servers();
        let down = servers.iter().map(|(name, it)| (name, (it.state == State::Down).into()));
        scrape.gauges("lockgate_server_down", "Whether a server is down", "server", down);
        let outages = servers.iter().filter(|(_, it)| it.state == State::Down);
        let outages = outages.filter_map(|(name, it)| {
            let labels = [name.as_str(), it.last_fault.as_ref()?.cause];
            Some((labels, it.since?.as_second()))
        });
        let help = "When a server that is down went down";
        scrape.times("lockgate_server_down_since_seconds", help, ["server", "cause"], outages);
        let sessions = servers.iter().map(|(name, it)| (name, it.sessions as u64));
        scrape.gauges("lockgate_server_sessions", "Sessions or processes", "server", sessions);

        if let Ok(Ok(backlog)) = timeout(PROBE, self.reader().backlog()).await {
            let help = "Unfinished calls, on all replicas";
            scrape.gauges("lockgate_open_calls", help, "state", backlog.calls);
            let help = "Records that a webhook, Slack or a sink has yet to deal with";
            scrape.gauges("lockgate_delivery_lag", help, "destination", backlog.deliveries);
        }
        if let Ok(Ok(witnesses)) = timeout(PROBE, self.witnesses()).await {
            let refusing = witnesses.iter().map(|it| (&it.name, it.refusal.is_some().into()));
            let help = "Whether a witness refuses to cosign the log";
            scrape.gauges("lockgate_witness_refuses", help, "witness", refusing);
            let down = witnesses.iter().map(|it| (&it.name, it.outage.is_some().into()));
            scrape.gauges("lockgate_witness_down", "Whether a witness is down", "witness", down);
        }
        scrape
    }
}
