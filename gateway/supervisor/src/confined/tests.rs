//! Each version of Landlock up to this kernel's, tried on a thread: confinement binds only that.

use std::fs;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use landlock::ABI;
use lockgate_config::{Confinement, Sandbox};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::Errno;
use rustix::net::{
    AddressFamily, SendFlags, SocketType, ipproto, listen, sendto, socket as make_socket,
};
use rustix::process::{Pid, Resource, getpid, getrlimit, prlimit, test_kill_process};
use tempfile::TempDir;

use super::{Bounds, landlock_abi, restrict};
use crate::Plan;

fn versions() -> impl Iterator<Item = ABI> {
    (1..=landlock_abi().unwrap() as i32).map(ABI::from)
}

fn confined(plan: &Plan, abi: ABI, attempts: impl FnOnce() + Send) -> Result<(), String> {
    let bounds = Bounds::of_gateway(plan).unwrap();
    let run = || restrict(plan, &bounds, abi).map(|()| attempts());
    std::thread::scope(|scope| scope.spawn(run).join().unwrap())
}

fn sandboxed(sandbox: Sandbox) -> Plan {
    Plan {
        confinement: Confinement::Sandbox(sandbox),
        program: "/bin/sh".into(),
        ..Plan::default()
    }
}

fn folder(files: &[&str]) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for file in files.iter().map(|name| root.join(name)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "text").unwrap();
    }
    (folder, root)
}

#[test]
fn on_every_kernel_the_gateways_files_are_neither_read_nor_emptied() {
    let (_folder, root) = folder(&["data/secret", "ca.pem", "src/main.rs"]);
    let [secret, authority, source] =
        ["data/secret", "ca.pem", "src/main.rs"].map(|it| root.join(it));
    let plan = Plan {
        private_paths: vec![root.join("data")],
        trusted_paths: vec![authority.clone()],
        ..Plan::default()
    };
    for abi in versions() {
        let attempts = || {
            assert!(fs::read(&secret).is_err(), "{abi}");
            assert_eq!(fs::read(&authority).unwrap(), b"text");
            fs::write(&source, "new").unwrap();
            let neither = OFlags::from_bits_retain(0b11);
            for mode in [OFlags::RDONLY, OFlags::WRONLY, OFlags::RDWR, neither] {
                for path in [&secret, &authority] {
                    let opened = open(path, mode | OFlags::TRUNC, Mode::empty());
                    assert_eq!(opened.err(), Some(Errno::ACCESS), "{abi}: {mode:?}");
                }
            }
            let limit = getrlimit(Resource::Core);
            assert_eq!(prlimit(Some(getpid()), Resource::Core, limit), Err(Errno::ACCESS));
            prlimit(None, Resource::Core, limit).unwrap();
        };
        confined(&plan, abi, attempts).unwrap();
        assert_eq!(fs::read(&secret).unwrap(), b"text");
    }
}

#[test]
fn the_way_to_a_private_file_cannot_be_changed() {
    let (_folder, root) =
        folder(&["a/b/file", "links/file", "vault/token", "out/secret", "data/db"]);
    std::os::unix::fs::symlink("../vault/token", root.join("links/token")).unwrap();
    std::os::unix::fs::symlink("../out/secret", root.join("data/secret")).unwrap();
    let private = ["a/b/../../links/token", "data", "not/yet/made"].map(|it| root.join(it));
    let plan = Plan { private_paths: private.into(), ..Plan::default() };
    for abi in versions() {
        let attempts = || {
            for name in ["a", "a/b", "links", "links/token", "vault", "vault/token", "out/secret"] {
                let path = root.join(name);
                assert!(fs::rename(&path, path.with_extension("old")).is_err(), "{abi}: {name}");
            }
            assert!(fs::read(root.join("out/secret")).is_err());
            assert!(fs::create_dir(root.join("not")).is_err());
            fs::write(root.join("a/b/new"), "").unwrap();
        };
        confined(&plan, abi, attempts).unwrap();
    }
}

#[test]
fn ports_are_passed_by_no_other_kind_of_socket() {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [open, shut] = listeners.each_ref().map(|it| it.local_addr().unwrap());
    let datagrams = UdpSocket::bind("127.0.0.1:0").unwrap();
    let plan = sandboxed(Sandbox { ports: vec![open.port()], ..Sandbox::default() });
    for abi in versions() {
        let attempts = || {
            TcpStream::connect(open).unwrap();
            assert!(TcpStream::connect(shut).is_err());
            for (family, kind, protocol) in [
                (AddressFamily::INET, SocketType::STREAM, Some(ipproto::MPTCP)),
                (AddressFamily::INET6, SocketType::STREAM, Some(ipproto::MPTCP)),
                (AddressFamily::INET, SocketType::STREAM, Some(ipproto::SCTP)),
                (AddressFamily::INET, SocketType::SEQPACKET, None),
                (AddressFamily::INET, SocketType::DGRAM, Some(ipproto::ICMP)),
                (AddressFamily::INET, SocketType::DGRAM, Some(ipproto::UDPLITE)),
                (AddressFamily::INET, SocketType::RAW, Some(ipproto::TCP)),
                (AddressFamily::NETLINK, SocketType::RAW, None),
                (AddressFamily::PACKET, SocketType::DGRAM, None),
                (AddressFamily::VSOCK, SocketType::STREAM, None),
            ] {
                let made = make_socket(family, kind, protocol);
                assert_eq!(made.err(), Some(Errno::ACCESS), "{abi}: {family:?} {protocol:?}");
            }
            let tcp = make_socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
            let fast_open = SendFlags::from_bits_retain(libc::MSG_FASTOPEN.cast_unsigned());
            assert_eq!(sendto(&tcp, b"x", fast_open, &shut), Err(Errno::ACCESS));
            assert_eq!(listen(&tcp, 1), Err(Errno::ACCESS));
            let udp = UdpSocket::bind("127.0.0.1:0");
            assert!(udp.and_then(|it| it.send_to(b"x", datagrams.local_addr()?)).is_err());
        };
        match confined(&plan, abi, attempts) {
            Ok(()) => assert!(abi >= ABI::V4),
            Err(fault) => assert!(abi < ABI::V4 && fault.contains("Linux 6.7"), "{abi}: {fault}"),
        }
    }
}

#[test]
fn on_every_kernel_a_sandbox_without_ports_reaches_no_socket() {
    let (_folder, root) = folder(&[]);
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let _stream = UnixListener::bind(root.join("stream")).unwrap();
    let _datagrams = UnixDatagram::bind(root.join("datagrams")).unwrap();
    for abi in versions() {
        let attempts = || {
            assert!(TcpStream::connect(tcp.local_addr().unwrap()).is_err(), "{abi}");
            assert!(UdpSocket::bind("127.0.0.1:0").is_err(), "{abi}");
            assert!(UnixStream::connect(root.join("stream")).is_err(), "{abi}");
            let pair = UnixDatagram::pair();
            assert!(pair.and_then(|(it, _)| it.send_to(b"x", root.join("datagrams"))).is_err());
            // Node talks to its children through these.
            UnixStream::pair().unwrap();
        };
        confined(&sandboxed(Sandbox::default()), abi, attempts).unwrap();
    }
}

#[test]
fn other_processes_are_not_looked_into_and_from_version_6_on_not_signalled() {
    let mut other = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let pid = Pid::from_child(&other);
    for abi in versions() {
        let attempts = || {
            for name in ["environ", "mem", "fd/0"] {
                assert!(fs::File::open(format!("/proc/{pid}/{name}")).is_err(), "{abi}: {name}");
            }
            assert_eq!(test_kill_process(pid).is_err(), abi >= ABI::V6, "{abi}");
        };
        confined(&Plan::default(), abi, attempts).unwrap();
    }
    other.wait().unwrap();
}
