//! `lockgate demo`: the real gateway before a sample shop, in a folder that goes with it.

mod agent;
pub(crate) mod shop;
mod story;
mod workday;

use std::env;
use std::net::TcpListener;
use std::path::Path;

use anyhow::{Context, Result};
use lockgate_admin::sign_in_link;
use lockgate_config::connect::{KEY_VARIABLE, shell_word};
use lockgate_config::{Addresses, Config};
use lockgate_supervisor::can_confine;
use lockgate_system::catch_hangup;

use super::init::FirstKeys;
use crate::admin::Admin;
use crate::gateway::{Gateway, own_executable, read_policy};
use crate::private;
use crate::remote::{ADMIN_KEY_VARIABLE, ADMIN_URL_VARIABLE, Remote, URL_VARIABLE, bearer};
use crate::signals::Signals;
use crate::terminal::{Keyboard, bold, dim, plain, say};

pub(crate) async fn run() -> Result<()> {
    let (mut signals, mut hangup) = (Signals::catch()?, catch_hangup()?);
    let folder = private::folder(&env::temp_dir(), "lockgate-demo-");
    let folder = folder.context("cannot make a temporary folder; check TMPDIR")?;
    let config = set_up(folder.path())?;
    let (keys, policy) =
        (FirstKeys::issue(&config.store.data_dir).await?, read_policy(&config.policy)?);
    let gateway = Gateway::start(config, policy).await?;

    let tour = tokio::select! {
        tour = signals.unless_received(tour(&gateway.addresses, &keys)) => tour,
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

async fn tour(addresses: &Addresses, keys: &FirstKeys) -> Result<()> {
    let admin = Admin(Remote::new(&addresses.admin_url, bearer(&keys.person.secret)?)?);
    let keyboard = Keyboard::open();
    story::tell(&addresses.agents_url, &admin, keyboard.as_ref()).await?;
    say("");
    if keyboard.is_none() {
        say("In a terminal the demo stays up, with its console. To set up your own: lockgate init");
        return Ok(());
    }
    workday::pass(&addresses.agents_url, &admin).await?;
    invite(addresses, keys)?;
    std::future::pending().await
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
    Ok(shell_word(&own_executable()?.to_string_lossy()))
}
