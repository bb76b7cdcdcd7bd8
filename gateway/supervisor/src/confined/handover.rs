//! Passing a listener from the server's process, where it has to be made, to the supervisor.

use std::ffi::{OsStr, OsString};
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::thread;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg, sockopt,
};
use rustix::process::Pid;

/// The supervisor's end.
pub(super) struct Handover {
    name: String,
    socket: UnixListener,
    serve: Box<dyn FnOnce(OwnedFd) + Send>,
}

/// The server's end.
pub(super) struct Sender(UnixStream);

impl Handover {
    pub(super) fn offer(serve: impl FnOnce(OwnedFd) + Send + 'static) -> io::Result<Self> {
        let name = format!("lockgate-{:032x}", rand::random::<u128>());
        let socket = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        Ok(Self { name, socket, serve: Box::new(serve) })
    }

    pub(super) fn name(&self) -> OsString {
        self.name.clone().into()
    }

    /// Serves the listener that `server` sends, in the background.
    pub(super) fn accept_from(self, server: Pid) {
        let serving = thread::Builder::new().spawn(move || match receive(self.socket, server) {
            Ok(Some(listener)) => (self.serve)(listener),
            // The server's process says why.
            Ok(None) => {}
            Err(cause) => complain(&cause),
        });
        if let Err(cause) = serving {
            complain(&cause);
        }
    }
}

impl Sender {
    /// A confined process, or one in a network of its own, could no longer connect.
    pub(super) fn connect(name: &OsStr) -> io::Result<Self> {
        UnixStream::connect_addr(&SocketAddr::from_abstract_name(name.as_bytes())?).map(Self)
    }

    pub(super) fn send(self, listener: impl AsFd) -> io::Result<()> {
        let files = [listener.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&files));
        sendmsg(&self.0, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }
}

fn receive(socket: UnixListener, server: Pid) -> io::Result<Option<OwnedFd>> {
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
    Ok(match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut files)) => files.next(),
        _ => None,
    })
}

fn complain(cause: &io::Error) {
    let _ = writeln!(io::stderr(), "lockgate: cannot take over the server's listener: {cause}");
}
