//! A network of the server's own, in which there is nothing but the proxy's listener.
//!
//! Landlock knows ports and no addresses, so it could not keep a server from the proxy's port on
//! some other host. The server's process makes the listener, and hands it to the supervisor, whose
//! own connections still lead outside.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::{fs, io};

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType, recv, send, socket};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::Result;
use super::handover::Sender;

/// Moves this process, which must have one thread, to a new network. Returns the proxy's address.
pub(super) fn isolate(supervisor: Sender) -> Result<SocketAddr> {
    enter_namespace().and_then(|()| raise_loopback()).map_err(|cause| {
        format!(
            "`hosts` needs a network namespace, which this system refuses: {cause}. Allow the \
             gateway's user to make user namespaces, or use `ports` and a firewall"
        )
    })?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    supervisor.send(&listener)?;
    Ok(listener.local_addr()?)
}

#[expect(deprecated, reason = "it is unsound only with `FILES`, which is not among these flags")]
fn enter_namespace() -> io::Result<()> {
    // Root needs no user namespace, in which it would lose its rights over other users' files.
    if rustix::thread::unshare(UnshareFlags::NEWNET).is_ok() {
        return Ok(());
    }
    let user = geteuid().as_raw();
    let group = getegid().as_raw();
    rustix::thread::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// What `ip link set lo up` does; see rtnetlink(7).
fn raise_loopback() -> io::Result<()> {
    const LOOPBACK: i32 = 1;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16;
    let request = [
        // `nlmsghdr`: length, type, flags, and no sequence number or sender.
        &32_u32.to_ne_bytes()[..],
        &libc::RTM_NEWLINK.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        // `ifinfomsg`: no family or type, the interface, its flags, and which of those change.
        &[0; 4],
        &LOOPBACK.to_ne_bytes(),
        &libc::IFF_UP.to_ne_bytes(),
        &libc::IFF_UP.to_ne_bytes(),
    ];
    let kernel = socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    send(&kernel, &request.concat(), SendFlags::empty())?;

    // The answer is a header, and a negative error number or 0.
    let mut answer = [0; 20];
    recv(&kernel, &mut answer, RecvFlags::empty())?;
    let [.., a, b, c, d] = answer;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}
