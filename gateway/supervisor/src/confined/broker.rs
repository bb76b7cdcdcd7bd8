//! Doing for a server what Landlock has to refuse it only because the gateway's files lie nearby.
//!
//! The kernel reports each system call that opens, makes, moves or removes a file; see
//! seccomp_unotify(2). The broker either lets it go on, so that Landlock judges it, or performs it
//! on a copy of its paths. Neither way does a server gain by changing a path after it was read.

mod caller;
mod reach;
mod request;

use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use seccompy::{
    AddDescriptorOptions, FilterWithListenerFlags, SeccompNotif, add_descriptor_to_target,
    check_validity, continue_syscall, fail_syscall, receive_notification, return_syscall,
    send_response, set_filter_with_listener,
};

use self::caller::{Caller, Credentials};
pub(super) use self::reach::Reach;
use self::reach::Standing;
use self::request::{Done, Request};
use super::drop_capabilities;
use super::handover::Sender;

/// Has this thread's calls reported to the supervisor, and those of all that it starts.
pub(super) fn engage(supervisor: Sender) -> io::Result<()> {
    let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    // The other filters have seen to the architecture.
    let mut filter = vec![step(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    for call in request::CALLS.iter().chain([&libc::SYS_landlock_restrict_self]) {
        filter.push(step(BPF_JMP | BPF_JEQ, *call as u32, 1));
        filter.push(step(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0));
    }
    filter.push(step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0));

    // A call that a signal made start again would be performed twice.
    let flags = FilterWithListenerFlags { ignore_non_fatal_signals: true, ..Default::default() };
    match set_filter_with_listener(flags, &filter) {
        Ok(listener) => supervisor.send(listener),
        // A process can have one listener, and some containers have taken it.
        Err(cause) => writeln!(
            io::stderr(),
            "lockgate: this server can make nothing beside the gateway's files: seccomp: {cause}"
        ),
    }
}

/// Answers calls until the server and all that it started have ended.
pub(super) fn serve(listener: OwnedFd, reach: Reach) {
    // The kernel checks owners and modes against this thread, so it must be no more than the server.
    let credentials = drop_capabilities().ok().and_then(|()| Credentials::own());
    let mut broker = Broker { listener, reach, credentials };
    loop {
        let mut waiting = [PollFd::new(&broker.listener, PollFlags::IN)];
        if poll(&mut waiting, None).is_ok() && !waiting[0].revents().contains(PollFlags::IN) {
            return;
        }
        // Its caller may have gone meanwhile.
        if let Ok(call) = receive_notification(broker.listener.as_raw_fd()) {
            let outcome = broker.perform(&call);
            broker.answer(call, outcome);
        }
    }
}

struct Broker {
    listener: OwnedFd,
    reach: Reach,
    /// What a caller must have. With none, nothing is performed.
    credentials: Option<Credentials>,
}

impl Broker {
    /// Returns nothing if the call is left to Landlock.
    fn perform(&mut self, call: &SeccompNotif) -> Option<Result<Done, Errno>> {
        if i64::from(call.data.nr) == libc::SYS_landlock_restrict_self {
            // The server confines something further, which must not be undone from here.
            self.credentials = None;
        }
        let credentials = self.credentials.as_ref()?;
        let caller = Caller::new(call.pid);
        let request = Request::read(&call.data, &caller)?;

        let opens = matches!(request, Request::Open(..) | Request::Truncate(..));
        let paths = request.paths();
        let standings = Vec::from_iter(paths.iter().map(|path| self.reach.standing(path, opens)));
        if standings.contains(&Standing::Barred) || !standings.contains(&Standing::Brokered) {
            return None;
        }
        if standings.contains(&Standing::Outside) {
            // As between two disks, so that the caller copies instead.
            return Some(Err(Errno::XDEV));
        }
        let umask = caller.umask_if_it_has(credentials)?;
        if !paths.iter().all(|path| self.reach.admit(path)) {
            return None;
        }
        // Otherwise the id may have become another process's before all that was read.
        if !check_validity(self.listener.as_raw_fd(), call).ok()? {
            return None;
        }
        rustix::process::umask(umask);
        Some(request.perform())
    }

    fn answer(&self, call: SeccompNotif, outcome: Option<Result<Done, Errno>>) {
        let listener = self.listener.as_raw_fd();
        let fail = |cause: Errno| fail_syscall(call, cause.raw_os_error() as u16);
        let response = match outcome {
            None => continue_syscall(call),
            Some(Err(cause)) => fail(cause),
            Some(Ok(Done::Changed)) => return_syscall(call, 0),
            Some(Ok(Done::Opened { file, closes_on_exec })) => {
                let options = AddDescriptorOptions {
                    target_descriptor_number: None,
                    add_and_respond: true,
                    set_descriptor_close_on_exec: closes_on_exec,
                };
                match add_descriptor_to_target(listener, &call, file.as_raw_fd(), options) {
                    Ok(_) => return,
                    Err(_) => fail(Errno::MFILE),
                }
            }
        };
        // This fails only if the caller has gone.
        let _ = send_response(listener, response);
    }
}
