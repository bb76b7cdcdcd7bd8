//! The gateway's side of the chain.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use http::header::DATE;
use http::{HeaderMap, Method};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use lockgate_config::{Config, Confinement, Transport};
use lockgate_store::{Access, LogFilter, Paging, PinState, Store};
use lockgate_supervisor::can_confine;

use super::report::Report;
use crate::commands::check;
use crate::remote::Remote;
use crate::terminal::count;

/// Tokens and approvals end by the clock, and bear this much between two machines.
const SKEW: SignedDuration = SignedDuration::from_mins(1);
const LITTLE_ROOM: u64 = 256 << 20;
const SET_THE_CLOCK: &str = "Set the clock that is wrong, and keep it in step with NTP.";
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn config(path: &Path, report: &mut Report) -> Option<Config> {
    match check::load(path) {
        Ok((config, policy, warnings)) => {
            let rules = count(policy.summary().rules.len(), "rule");
            report.ok(
                "config",
                format!("{}: {}, {rules}", path.display(), count(config.servers.len(), "server")),
            );
            warnings
                .iter()
                .for_each(|it| report.warning("config", it, "Change it, unless you mean it."));
            Some(config)
        }
        Err(cause) if path.exists() => {
            report.fault("config", cause, "Correct it. A running gateway keeps its last good one.");
            None
        }
        Err(_) => {
            let advice =
                "Run `lockgate init`, or give --config, or the --url of a gateway elsewhere.";
            report.fault("config", format!("there is no {}", path.display()), advice);
            None
        }
    }
}

pub(super) async fn store(config: &Config, report: &mut Report) {
    let folder = &config.store.data_dir;
    // Opening it would make one.
    if config.store.postgres.is_none() && !folder.exists() {
        let advice = "`lockgate serve` makes a new one. If you had one, correct `data_dir`.";
        return report.warning("store", format!("there is none at {}", folder.display()), advice);
    }
    if let Err(cause) = examine(config, report).await {
        report.fault(
            "store",
            cause,
            "Correct `data_dir`, `store` or `secret`, or use `lockgate restore`.",
        );
    }
}

async fn examine(config: &Config, report: &mut Report) -> Result<()> {
    let store = Store::open(&config.store, Access::Offline)?;
    let latest =
        store.audit.search(LogFilter::default(), Paging { cursor: None, limit: Some(1) }).await?;
    let latest = latest.items.first();
    let records = count(latest.map_or(0, |entry| entry.index + 1), "record");
    report.ok("store", format!("it opens, and its log has {records}"));

    let ahead = latest.map(|entry| entry.record.time.duration_since(Timestamp::now()));
    if let Some(ahead) = ahead.filter(|ahead| *ahead > SKEW) {
        report.fault(
            "clock",
            format!("the log's last record is {} s in the future", ahead.as_secs()),
            SET_THE_CLOCK,
        );
    }
    let space = lockgate_system::space(&config.store.data_dir);
    if let Some(space) = space.filter(|it| it.available < LITTLE_ROOM) {
        let text = format!(
            "its disk has {} MiB left, and a full one refuses calls",
            space.available >> 20
        );
        report.warning("store", text, "Free some room, or run `lockgate audit archive`.");
    }

    let mut pins = store.reader.pins().await?;
    pins.retain(|pin| config.servers.iter().any(|server| server.name.as_str() == pin.server));
    let hidden = pins.iter().filter(|pin| pin.state == PinState::Pending).count();
    if hidden > 0 {
        let text = format!("agents cannot see {}, new or changed", count(hidden, "definition"));
        report.warning("servers", text, "Read them with `lockgate tools diff`, or in the console.");
    }
    for server in config.servers.iter().filter(|server| !server.trust_annotations) {
        if pins
            .iter()
            .any(|pin| pin.server == server.name.as_str() && pin.state == PinState::Pinned)
        {
            let text = format!(
                "{} has tools that nobody has accepted, so none of those counts as a read",
                server.name
            );
            report.warning(
                "servers",
                text,
                format!(
                    "Run `lockgate tools accept {}`, or accept them in the console.",
                    server.name
                ),
            );
        }
    }
    Ok(())
}

pub(super) fn sandbox(config: &Config, report: &mut Report) {
    for server in &config.servers {
        let Transport::Stdio { confinement, .. } = &server.transport else { continue };
        let name = &server.name;
        match (confinement, can_confine()) {
            (Confinement::Off, can) => {
                let advice = if can {
                    "Remove its `danger_unconfined`."
                } else {
                    "Run it in a container, or the gateway on Linux."
                };
                report.warning(
                    "sandbox",
                    format!("{name} is unconfined, and can read the gateway's secret"),
                    advice,
                );
            }
            (_, false) => {
                let advice =
                    "Use Linux 5.13 or later with Landlock, or give it `danger_unconfined = true`.";
                report.fault(
                    "sandbox",
                    format!("{name} cannot be confined here, so it does not start"),
                    advice,
                );
            }
            (Confinement::Standard, true) => {
                report.ok("sandbox", format!("{name} is kept from the gateway's files"))
            }
            (Confinement::Sandbox(_), true) => {
                report.ok("sandbox", format!("{name} has a sandbox"))
            }
        }
    }
}

/// One that answers only to a caller's token cannot be tried.
pub(super) async fn servers(config: &Config, report: &mut Report) {
    let servers: Vec<_> = config.servers.iter().filter(|server| !server.is_personal()).collect();
    let offers = join_all(servers.iter().map(|server| check::survey(config, server))).await;
    for (name, offer) in servers.iter().map(|server| &server.name).zip(offers) {
        match offer {
            Ok(offer) => {
                report.ok("servers", format!("{name} has {}", count(offer.tools.len(), "tool")))
            }
            Err(cause) => {
                let advice = format!("Correct [servers.{name}], or give it `disabled = true`.");
                report.fault("servers", format!("{name}: {cause}"), advice);
            }
        }
    }
}

pub(super) async fn listener(url: &str, report: &mut Report) {
    let ask = async {
        let remote = Remote::new(url, HeaderMap::new())?;
        let answer =
            tokio::time::timeout(PATIENCE, remote.send(Method::GET, "/readyz", None)).await;
        answer.ok().with_context(|| format!("{url} does not answer"))?
    };
    let answer = match ask.await {
        Ok(answer) => answer,
        Err(cause) => {
            return report.fault("gateway", cause, "Until it runs, its clients have no tools.");
        }
    };
    if answer.status().is_success() {
        report.ok("gateway", format!("{url} is ready"));
    } else {
        let text = format!("{url} answers {}", answer.status());
        report.fault(
            "gateway",
            text,
            "Read the log of `lockgate serve`, and see that no other program has that port.",
        );
    }
    let date = answer.headers().get(DATE);
    let Some(theirs) =
        date.and_then(|it| DateTimeParser::new().parse_timestamp(it.as_bytes()).ok())
    else {
        return;
    };
    let skew = theirs.duration_since(Timestamp::now()).abs();
    if skew > SKEW {
        report.fault(
            "clock",
            format!("this machine's is {} s from the gateway's", skew.as_secs()),
            SET_THE_CLOCK,
        );
    } else {
        report.ok("clock", "it agrees with the gateway's");
    }
}
