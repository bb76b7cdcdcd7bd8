//! A network of the server's own, in which there is nothing but the proxy's listener.
//!
//! Landlock knows ports and no addresses, so it could not keep a server from the proxy's port on
//! some other host. The server's process makes the listener, and hands it to the supervisor, whose
//! own connections still lead outside.

use std::ffi::{OsStr, OsString};
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{self as unix, UnixListener, UnixStream};
use std::{fs, thread};

use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketType, recv, recvmsg, send, sendmsg, socket, sockopt,
};
use rustix::process::{Pid, getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::{Result, proxy};

/// The supervisor's end of the way by which the listener comes.
pub(super) struct Handover {
    name: String,
    socket: UnixListener,
    hosts: Vec<String>,
}

impl Handover {
    pub(super) fn offer(hosts: Vec<String>) -> io::Result<Self> {
        let name = format!("lockgate-{:032x}", rand::random::<u128>());
        let socket = UnixListener::bind_addr(&unix::SocketAddr::from_abstract_name(&name)?)?;
        Ok(Self { name, socket, hosts })
    }

    pub(super) fn name(&self) -> OsString {
        self.name.clone().into()
    }

    /// Runs the proxy for `server`, in the background.
    pub(super) fn accept_from(self, server: Pid) {
        let serving = thread::Builder::new().spawn(move || {
            let listener = receive(self.socket, server);
            match listener {
                Ok(listener) => proxy::serve(&listener, &self.hosts),
                Err(cause) => complain(&cause),
            }
        });
        if let Err(cause) = serving {
            complain(&cause);
        }
    }
}

/// Moves this process, which must have one thread, to a new network. Returns the proxy's address.
pub(super) fn isolate(handover: &OsStr) -> Result<SocketAddr> {
    let address = unix::SocketAddr::from_abstract_name(handover.as_bytes())?;
    let supervisor = UnixStream::connect_addr(&address)?;
    enter_namespace().and_then(|()| raise_loopback()).map_err(|cause| {
        format!(
            "`hosts` needs a network namespace, which this system refuses: {cause}. Allow the \
             gateway's user to make user namespaces, or use `ports` and a firewall"
        )
    })?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;

    let files = [listener.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(&supervisor, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(listener.local_addr()?)
}

fn receive(socket: UnixListener, server: Pid) -> io::Result<TcpListener> {
    // Any process can connect to an abstract socket.
    let stream = loop {
        let (stream, _) = socket.accept()?;
        if sockopt::socket_peercred(&stream).is_ok_and(|peer| peer.pid == server) {
            break stream;
        }
    };
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(&stream, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let file = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut files)) => files.next(),
        _ => None,
    };
    file.map(TcpListener::from).ok_or(io::ErrorKind::NotConnected.into())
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

fn complain(cause: &io::Error) {
    // If no listener came, the server's process says why.
    if cause.kind() != io::ErrorKind::NotConnected {
        let _ = writeln!(io::stderr(), "lockgate: cannot run the proxy for `hosts`: {cause}");
    }
}
