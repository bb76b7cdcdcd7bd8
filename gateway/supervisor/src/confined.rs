//! Running a server that is kept from the gateway, and in a sandbox from all else too.
//!
//! Landlock decides which files, ports and processes it reaches, and seccomp closes the ways round
//! Landlock. Neither needs a privilege. Both bind all that the server starts, for good.

mod bounds;
mod broker;
mod folders;
mod handover;
mod mounts;
mod network;
mod proxy;
mod rules;
mod syscalls;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::os::unix::process::CommandExt;
use std::path::Path;

use landlock::{ABI, RestrictSelf};
use lockgate_config::{Confinement, Sandbox};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use seccompiler::TargetArch;

use self::bounds::Bounds;
use self::broker::Reach;
use self::handover::{Handover, Sender};
use crate::{Plan, cannot_confine, process_tree};

type Result<T = (), E = Box<dyn Error>> = std::result::Result<T, E>;

/// What root needs to install packages and to serve other users' files. Landlock binds these. Most
/// others lead round it: `CAP_PERFMON`, for one, reads any process's environment.
const HARMLESS: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// Whether a server can start here without `danger_unconfined`.
pub fn can_confine() -> bool {
    landlock_abi().is_ok() && architecture().is_ok()
}

pub(crate) fn run(mut plan: Plan) -> Result<u8, String> {
    let abi = landlock_abi().map_err(cannot_confine)?;
    let bounds = Bounds::of_gateway(&plan).map_err(cannot_confine)?;
    if plan.becomes_server {
        enter(&mut plan, &bounds, abi)?;
        return Err(plan.cannot_run(&plan.server().exec()));
    }

    // This goes once the server and all that it started have ended.
    let _scratch = match plan.confinement {
        Confinement::Standard => folders::provide(&mut plan, &bounds.with_system()),
        _ => None,
    };
    let handover = match sandbox(&plan) {
        Some(Sandbox { hosts, .. }) if hosts.is_empty() => None,
        Some(Sandbox { hosts, .. }) => {
            let hosts = hosts.clone();
            let proxy = Handover::offer(move |listener| proxy::serve(&listener.into(), &hosts));
            Some(proxy.map_err(cannot_set_up)?)
        }
        None => match Reach::of(&plan, abi).map_err(cannot_confine)? {
            Some(reach) => {
                let broker = Handover::offer(move |listener| broker::serve(listener, reach));
                Some(broker.map_err(cannot_confine)?)
            }
            None => None,
        },
    };
    plan.handover = handover.as_ref().map(Handover::name);

    // The supervisor must stay outside, so a second copy goes in. This name holds even if the file
    // has been replaced by an upgrade.
    plan.becomes_server = true;
    let mut copy = plan.supervisor(Path::new("/proc/self/exe"));
    let status = process_tree::run(&mut copy, |server| {
        if let Some(handover) = handover {
            handover.accept_from(server);
        }
    });
    status.map_err(|cause| plan.cannot_run(&cause))
}

/// Confines this process, and completes the server's environment.
fn enter(plan: &mut Plan, bounds: &Bounds, abi: ABI) -> Result<(), String> {
    let supervisor = plan.handover.as_deref().map(Sender::connect).transpose();
    let mut supervisor = supervisor.map_err(cannot_confine)?;
    if let Some(supervisor) = supervisor.take_if(|_| sandbox(plan).is_some()) {
        let proxy = network::isolate(supervisor).map_err(cannot_set_up)?;
        proxy::announce(proxy, &mut plan.env);
    }
    if sandbox(plan).is_some_and(|it| !it.ports.is_empty()) && !rules::confines_udp(abi) {
        // UDP is closed then, so glibc has to look names up over TCP.
        plan.env.entry("RES_OPTIONS".into()).or_insert("use-vc".into());
    }
    restrict(plan, bounds, abi)?;
    // Only now: an earlier server may have left links in that folder, which would be followed.
    folders::furnish_home(plan, bounds);
    match supervisor {
        Some(supervisor) => broker::engage(supervisor).map_err(cannot_confine),
        None => Ok(()),
    }
}

/// Confines this thread with what that version of Landlock has.
fn restrict(plan: &Plan, bounds: &Bounds, abi: ABI) -> Result<(), String> {
    match sandbox(plan) {
        Some(sandbox) => rules::sandbox(sandbox, plan, bounds, abi).map_err(cannot_set_up)?,
        None => rules::standard(bounds, abi).map_err(cannot_confine)?,
    }
    drop_capabilities().map_err(|it| cannot_confine(format!("cannot drop capabilities: {it}")))?;
    syscalls::filter(sandbox(plan), abi).map_err(|it| cannot_confine(format!("seccomp: {it}")))
}

/// Landlock has set `no_new_privs`, so not even root gets them back by running a program.
fn drop_capabilities() -> rustix::io::Result<()> {
    let held = capabilities(None)?;
    if HARMLESS.contains(held.permitted) {
        return Ok(());
    }
    let kept = CapabilitySets {
        effective: held.effective & HARMLESS,
        permitted: held.permitted & HARMLESS,
        inheritable: held.inheritable & HARMLESS,
    };
    set_capabilities(None, kept)
}

fn sandbox(plan: &Plan) -> Option<&Sandbox> {
    match &plan.confinement {
        Confinement::Sandbox(sandbox) => Some(sandbox),
        _ => None,
    }
}

fn landlock_abi() -> Result<ABI> {
    // With nothing to restrict, this only asks the kernel.
    match RestrictSelf::default().no_new_privs(false).apply()?.landlock.into() {
        ABI::Unsupported => {
            Err("the kernel lacks Landlock (Linux 5.13), or it is turned off".into())
        }
        abi => Ok(abi),
    }
}

fn architecture() -> Result<TargetArch> {
    Ok(std::env::consts::ARCH.try_into()?)
}

fn cannot_set_up(cause: impl std::fmt::Display) -> String {
    format!("cannot set up the sandbox, so the server is not started: {cause}")
}
