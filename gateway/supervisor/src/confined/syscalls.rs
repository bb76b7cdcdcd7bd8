//! The system calls that would lead round Landlock, closed with seccomp.

use std::collections::BTreeMap;

use landlock::{ABI, Access, AccessFs};
use libc::{
    AF_INET, AF_INET6, AF_UNIX, EACCES, ENOSYS, IPPROTO_TCP, IPPROTO_UDP, MSG_FASTOPEN, O_RDONLY,
    O_TRUNC, SOCK_DGRAM, SOCK_SEQPACKET, SOCK_STREAM,
};
use lockgate_config::Sandbox;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, apply_filter, sock_filter,
};

use super::{Result, architecture, rules};

/// The bits of a socket's type that are not flags.
const SOCKET_TYPE: i32 = 0xf;
/// The bits that say whether a file is opened for reading or writing.
const OPEN_MODE: i32 = 0b11;

/// A test of the argument at that place, counting from 0.
#[derive(Clone, Copy)]
enum Argument {
    IsNot(u8, i32),
    /// Its bits under the mask have that value.
    Masked(u8, i32, i32),
    IsNotNull(u8),
}
use Argument::{IsNot, IsNotNull, Masked};

/// System calls, each with the cases in which it fails. With no case it always does.
#[derive(Default)]
struct Refusals(BTreeMap<i64, Vec<SeccompRule>>);

/// Applies the filters to this thread. A program of another architecture is killed by them.
pub(super) fn filter(sandbox: Option<&Sandbox>, abi: ABI) -> Result {
    let mut denied = Refusals::default();
    // Programs do without a call that the kernel seems to lack.
    let mut absent = Refusals::default();

    // A ring makes sockets and opens files with no system call that a filter could see.
    absent.always(libc::SYS_io_uring_setup);
    // Another process's limits: the gateway's could be made to stop its log, or to dump its memory.
    denied.when(libc::SYS_prlimit64, &[IsNot(0, 0), IsNotNull(2)])?;
    if !AccessFs::from_all(abi).contains(AccessFs::Truncate) {
        close_truncation(&mut denied, &mut absent)?;
    }
    if let Some(sandbox) = sandbox {
        close_sockets(&mut denied, sandbox, abi)?;
    }

    denied.apply(EACCES)?;
    absent.apply(ENOSYS)?;
    if cfg!(target_arch = "x86_64") {
        close_x32()?;
    }
    Ok(())
}

/// Before Linux 6.2, Landlock lets a file be emptied that is not opened for writing.
fn close_truncation(denied: &mut Refusals, absent: &mut Refusals) -> Result {
    denied.always(libc::SYS_truncate);
    // Its flags are behind a pointer.
    absent.always(libc::SYS_openat2);
    // With both bits of the mode set, a file is opened for neither reading nor writing.
    for mode in [O_RDONLY, OPEN_MODE] {
        let truncates = |place| [Masked(place, OPEN_MODE | O_TRUNC, mode | O_TRUNC)];
        denied.when(libc::SYS_openat, &truncates(2))?;
        #[cfg(target_arch = "x86_64")]
        denied.when(libc::SYS_open, &truncates(1))?;
    }
    Ok(())
}

/// Leaves only the kinds of socket that are confined by other means.
fn close_sockets(denied: &mut Refusals, sandbox: &Sandbox, abi: ABI) -> Result {
    let mut families = Vec::new();
    denied.when(libc::SYS_socketpair, &[IsNot(0, AF_UNIX)])?;
    if AccessFs::from_all(abi).contains(AccessFs::ResolveUnix) {
        families.push(AF_UNIX);
    } else {
        // One of a pair of datagram sockets can still send to any address.
        for kind in (0..=SOCKET_TYPE).filter(|kind| ![SOCK_STREAM, SOCK_SEQPACKET].contains(kind)) {
            denied.when(libc::SYS_socketpair, &[Masked(1, SOCKET_TYPE, kind)])?;
        }
    }

    if !sandbox.ports.is_empty() || !sandbox.hosts.is_empty() {
        families.extend([AF_INET, AF_INET6]);
        close_protocols(denied, !sandbox.ports.is_empty() && rules::confines_udp(abi))?;
    }

    if families.is_empty() {
        denied.always(libc::SYS_socket);
        return Ok(());
    }
    denied.when(libc::SYS_socket, &Vec::from_iter(families.iter().map(|it| IsNot(0, *it))))
}

/// Leaves plain TCP, and perhaps UDP. Landlock's ports do not bind MPTCP, SCTP, SMC or ICMP.
fn close_protocols(denied: &mut Refusals, allows_udp: bool) -> Result {
    for kind in 0..=SOCKET_TYPE {
        let mut case = vec![IsNot(0, AF_UNIX), Masked(1, SOCKET_TYPE, kind)];
        match kind {
            SOCK_STREAM => case.extend([IsNot(2, 0), IsNot(2, IPPROTO_TCP)]),
            SOCK_DGRAM if allows_udp => case.extend([IsNot(2, 0), IsNot(2, IPPROTO_UDP)]),
            _ => {}
        }
        denied.when(libc::SYS_socket, &case)?;
    }
    // Fast Open connects without `connect`, and `listen` takes a port without `bind`.
    for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        denied.when(call, &[Masked(flags, MSG_FASTOPEN, MSG_FASTOPEN)])?;
    }
    denied.always(libc::SYS_listen);
    Ok(())
}

/// The x32 ABI has each call again under a higher number, and counts as the same architecture.
fn close_x32() -> Result {
    use libc::{BPF_ABS, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
    const FIRST_X32_CALL: u32 = 0x4000_0000;
    let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    Ok(apply_filter(&[
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JGE, FIRST_X32_CALL, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | ENOSYS.cast_unsigned(), 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ])?)
}

impl Refusals {
    fn always(&mut self, call: i64) {
        self.0.insert(call, Vec::new());
    }

    /// Refuses `call` when all of `case` holds.
    fn when(&mut self, call: i64, case: &[Argument]) -> Result {
        let conditions = case.iter().map(|it| it.condition()).collect::<Result<_>>()?;
        self.0.entry(call).or_default().push(SeccompRule::new(conditions)?);
        Ok(())
    }

    fn apply(self, error: i32) -> Result {
        let refuse = SeccompAction::Errno(error.cast_unsigned());
        let filter = SeccompFilter::new(self.0, SeccompAction::Allow, refuse, architecture()?)?;
        Ok(apply_filter(&BpfProgram::try_from(filter)?)?)
    }
}

impl Argument {
    fn condition(self) -> Result<SeccompCondition> {
        use SeccompCmpArgLen::{Dword, Qword};
        let bits = |value: i32| u64::from(value.cast_unsigned());
        // The kernel reads only the low half of an `int`, so the high half must not count.
        let (place, width, test, value) = match self {
            IsNot(place, value) => (place, Dword, SeccompCmpOp::Ne, value),
            Masked(place, mask, value) => (place, Dword, SeccompCmpOp::MaskedEq(bits(mask)), value),
            IsNotNull(place) => (place, Qword, SeccompCmpOp::Ne, 0),
        };
        Ok(SeccompCondition::new(place, width, test, bits(value))?)
    }
}
