//! `lockgate demo`: three calls through the real gateway, and the log that they leave.

mod agent;
pub(crate) mod shop;
mod workday;

use std::env;
use std::net::TcpListener;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use lockgate_admin::api::approvals::{Approve, Reject};
use lockgate_admin::api::audit::{Entry, Filter, VerifierKeys};
use lockgate_admin::sign_in_link;
use lockgate_config::connect::KEY_VARIABLE;
use lockgate_config::{Addresses, Config};
use lockgate_supervisor::can_confine;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use self::agent::{Account, Agent, Answer};
use super::audit::{export, verify};
use super::calls::target;
use super::init::FirstKeys;
use crate::admin::Admin;
use crate::gateway::{Gateway, own_executable, read_policy};
use crate::private;
use crate::remote::{ADMIN_KEY_VARIABLE, ADMIN_URL_VARIABLE, Remote, URL_VARIABLE, bearer};
use crate::signals::Signals;
use crate::terminal::{Keyboard, bold, count, dim, good, mark, plain, say};

/// How long the agent waits for the result of a call that has been approved.
const WAIT_SECONDS: u32 = 30;

pub(crate) async fn run() -> Result<()> {
    let (mut signals, mut hangup) = (Signals::catch()?, signal(SignalKind::hangup())?);
    let folder = private::folder(&env::temp_dir(), "lockgate-demo-");
    let folder = folder.context("cannot make a temporary folder; check TMPDIR")?;
    let config = set_up(folder.path())?;
    let (keys, policy) =
        (FirstKeys::issue(&config.store.data_dir).await?, read_policy(&config.policy)?);
    let gateway = Gateway::start(config, policy).await?;

    let tour = tokio::select! {
        tour = signals.unless_received(tour(&gateway.addresses, &keys, folder.path())) => tour,
        // Closing the terminal must clean up too.
        _ = hangup.recv() => None,
    };
    gateway.stop().await;
    folder.close()?;
    if tour.is_none() {
        say("");
        say(dim("The demo has stopped, and left nothing behind."));
    }
    tour.unwrap_or(Ok(()))
}

fn set_up(folder: &Path) -> Result<Config> {
    let path = folder.join("lockgate.toml");
    // The shop is this very program, so it may run where nothing can be confined.
    let confinement = if can_confine() { "sandbox = {}" } else { "danger_unconfined = true" };
    std::fs::write(&path, format!("{}{confinement}\n", include_str!("demo/lockgate.toml")))?;
    std::fs::write(folder.join("policy.toml"), include_str!("demo/policy.toml"))?;
    let program = own_executable()?;
    // The console's snippets name the configured address, so that has a real port.
    let bind = |usual| TcpListener::bind(usual).or_else(|_| TcpListener::bind("127.0.0.1:0"));
    let sockets = [bind("127.0.0.1:8470")?, bind("127.0.0.1:8471")?];
    let [agents, admin] = sockets.map(|socket| socket.local_addr());
    let (agents, admin) = (agents?, admin?);
    Ok(Config::load_with(&path, &|name| match name {
        "AGENTS" => Some(agents.to_string()),
        "ADMIN" => Some(admin.to_string()),
        "LOCKGATE" => program.to_str().map(str::to_owned),
        other => env::var(other).ok(),
    })?)
}

async fn tour(addresses: &Addresses, keys: &FirstKeys, folder: &Path) -> Result<()> {
    let mut agent = Agent::new(&addresses.agents_url, &keys.agent.secret, "demo")?;
    let admin = Admin(Remote::new(&addresses.admin_url, bearer(&keys.person.secret)?)?);
    let keyboard = Keyboard::open();
    say("");
    say(bold("Lockgate") + " is running, between an agent and a sample shop.");

    heading("1", "The agent reads an order");
    let read = call(&mut agent, "get_order", json!({ "order": 1042 })).await?;
    ensure!(read.call.is_none(), "the read did not pass: {}", read.text);
    verdict("allowed", &read.text);

    heading("2", "It tries to delete the order");
    let denied = call(&mut agent, "delete_order", json!({ "order": 1042 })).await?;
    stopped(denied, "denied", "The shop never saw it.")?;

    heading("3", "It wants to refund $49.00");
    let held = call(&mut agent, "refund", json!({ "order": 1042, "cents": 4900 })).await?;
    let id = stopped(held, "held", "Nothing has run yet.")?;
    if approves(keyboard.as_ref()).await {
        admin.approve(&id, &Approve::default()).await?;
        let refund = agent.call("lockgate__wait", &json!({ "id": id }), WAIT_SECONDS).await?;
        ensure!(refund.call.is_none(), "the approved refund did not run: {}", refund.text);
        verdict("approved", &refund.text);
    } else {
        admin.reject(&id, &Reject::default()).await?;
        verdict("rejected", "The shop never saw it.");
    }

    heading("4", "Every step is in a signed log");
    show_log(&admin, &folder.join("bundle")).await?;
    say("");
    if keyboard.is_none() {
        say("In a terminal the demo stays up, with its console. To set up your own: lockgate init");
        return Ok(());
    }
    workday::pass(&addresses.agents_url, &admin).await?;
    invite(addresses, keys)?;
    std::future::pending().await
}

async fn call(agent: &mut Agent, tool: &str, arguments: Value) -> Result<Answer> {
    say(dim(format!("   shop/{tool} {arguments}")));
    agent.call(&format!("shop__{tool}"), &arguments, 0).await
}

/// Shows the gateway's account of a call that must be in `state`, and returns its id.
fn stopped(answer: Answer, state: &str, comment: &str) -> Result<String> {
    let account = answer.call.filter(|call| call.state == state);
    let Account { id, rules, .. } =
        account.with_context(|| format!("the call was not {state}: {}", answer.text))?;
    verdict(state, &format!("Rule \"{}\". {comment}", rules.join(", ")));
    Ok(id)
}

async fn approves(keyboard: Option<&Keyboard>) -> bool {
    let Some(keyboard) = keyboard else {
        say(dim("   There is no terminal to ask, so the demo approves it itself."));
        return true;
    };
    keyboard.discard_typeahead();
    loop {
        let answer = keyboard.ask(bold("   Approve the refund?") + dim(" [Y/n]")).await;
        match answer.map(|answer| answer.to_lowercase()).as_deref() {
            Some("" | "y" | "yes") => return true,
            Some("n" | "no") | None => return false,
            Some(_) => {}
        }
    }
}

async fn show_log(admin: &Admin, bundle: &Path) -> Result<()> {
    let filter = Filter { run: Some("demo".into()), ..Filter::default() };
    let entries: Vec<Entry> = admin.all("/audit", &filter).await?;
    let shown = entries.len() as u64;
    for Entry { record, .. } in entries.into_iter().rev() {
        let what = target(&record.server.unwrap_or_default(), &record.tool.unwrap_or_default());
        let by = record.actor.map(|actor| format!("by {actor}"));
        let detail = by.or(record.outcome.map(|outcome| outcome.to_string()));
        let line =
            dim(record.time.strftime("   %H:%M:%S  ")) + mark(format!("{:15}", record.event));
        say(match detail {
            Some(detail) => line + format!("{what:19}") + dim(detail),
            None => line + what,
        });
    }
    let VerifierKeys { keys } = admin.get("/audit/key").await?;
    export::save(admin, bundle).await?;
    let verified = verify::verify(bundle, &(keys.join("\n") + "\n").parse()?, None)?;
    let others = count(verified.checkpoint.size.saturating_sub(shown), "other record");
    say(good("   verified  ") + format!("These and {others} match the log's signature."));
    Ok(())
}

fn invite(addresses: &Addresses, keys: &FirstKeys) -> Result<()> {
    let program = invocation()?;
    say(bold("Your turn.") + " Two more agents are waiting for you in the console:");
    say(format!("   {}", sign_in_link(&addresses.admin_url, &keys.link)));
    say("");
    say("In another terminal, connect a real client:");
    say(format!("   export {URL_VARIABLE}={}", addresses.agents_url));
    say(format!("   export {KEY_VARIABLE}={}", keys.agent.secret));
    say(plain(format!("   {program} connect claude-code")) + dim("   # or codex, cursor, ..."));
    say("Ask it to refund order 1043, and decide that in the console, or in a third:");
    say(format!("   export {ADMIN_URL_VARIABLE}={}", addresses.admin_url));
    say(format!("   export {ADMIN_KEY_VARIABLE}={}", keys.person.secret));
    say(format!("   {program} approvals watch"));
    say("");
    say(dim("Ctrl-C stops the demo and removes its files."));
    Ok(())
}

/// How to run this binary from a shell: after `cargo run`, it is not on the path.
fn invocation() -> Result<String> {
    if env::args_os().next().is_some_and(|word| word == "lockgate") {
        return Ok("lockgate".to_owned());
    }
    let path = own_executable()?.display().to_string();
    let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    Ok(if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) })
}

fn heading(number: &str, text: &str) {
    say("");
    say(dim(format!("{number}  ")) + bold(text));
}

fn verdict(state: &str, text: &str) {
    say(mark(format!("   {state:10}")) + text);
}
