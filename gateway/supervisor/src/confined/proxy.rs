//! The HTTP proxy through which a server reaches its `hosts`, and nothing else.
//!
//! It reads a connection's first head, and then only carries bytes to and from that one host.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use http::{StatusCode, Uri};

const MOST_CONNECTIONS: usize = 256;
const LONGEST_HEAD: u64 = 64 << 10;
const MOST_HEADERS: usize = 200;
/// For each part of a head, and for each of a host's addresses.
const PATIENCE: Duration = Duration::from_secs(10);

/// Why a connection is not carried.
struct Refusal(StatusCode, String);

struct Request {
    /// `HOST:PORT`.
    host: String,
    /// What to send in place of the head. None for a tunnel.
    head: Option<Vec<u8>>,
}

/// Sets the variables by which programs find a proxy.
pub(super) fn announce(proxy: SocketAddr, env: &mut BTreeMap<OsString, OsString>) {
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
        env.insert(name.into(), format!("http://{proxy}").into());
    }
    env.retain(|name, _| !name.eq_ignore_ascii_case("no_proxy"));
    // Node's own clients heed the others only with this one.
    env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
}

/// Never returns. A connection past the limit waits in the listener's queue.
pub(super) fn serve(listener: &TcpListener, hosts: &[String]) {
    let open = Arc::new(());
    thread::scope(|scope| {
        loop {
            let has_room = Arc::strong_count(&open) <= MOST_CONNECTIONS;
            let Some(Ok((client, _))) = has_room.then(|| listener.accept()) else {
                thread::sleep(Duration::from_millis(20));
                continue;
            };
            let place = Arc::clone(&open);
            let _ = thread::Builder::new().spawn_scoped(scope, move || {
                let _ = carry(&client, hosts);
                drop(place);
            });
        }
    })
}

fn carry(mut client: &TcpStream, hosts: &[String]) -> io::Result<()> {
    client.set_read_timeout(Some(PATIENCE))?;
    let mut from_client = BufReader::new(client);
    let head = read_head(&mut from_client)?;
    let reached = parse(&head).and_then(|request| Ok((reach(&request.host, hosts)?, request)));
    let (host, request) = match reached {
        Ok(reached) => reached,
        Err(Refusal(status, why)) => {
            let line = format!("lockgate: {why}\n");
            // The gateway shows a server's stderr to operators.
            let _ = io::stderr().write_all(line.as_bytes());
            let headers = format!("Connection: close\r\nContent-Length: {}", line.len());
            return client
                .write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{line}").as_bytes());
        }
    };

    client.set_read_timeout(None)?;
    client.set_nodelay(true)?;
    host.set_nodelay(true)?;
    match request.head {
        Some(head) => (&host).write_all(&head)?,
        None => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?,
    }
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || pipe(&host, client))?;
        pipe(from_client, &host);
        Ok(())
    })
}

/// Reads up to the empty line. A head that is too long comes out cut off.
fn read_head(client: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut client = client.take(LONGEST_HEAD);
    let mut head = Vec::new();
    while client.read_until(b'\n', &mut head)? > "\r\n".len() {}
    if head.is_empty() { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(head) }
}

fn parse(head: &[u8]) -> Result<Request, Refusal> {
    let malformed = || {
        let why = "the proxy for `hosts` takes CONNECT or an http URL, in a head of up to 64 KiB";
        Refusal(StatusCode::BAD_REQUEST, why.into())
    };
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let is_whole = request.parse(head).is_ok_and(|status| status.is_complete());
    let (true, Some(method), Some(target), Some(version)) =
        (is_whole, request.method, request.path, request.version)
    else {
        return Err(malformed());
    };
    let target: Uri = target.parse().map_err(|_| malformed())?;
    let name = target.host().ok_or_else(malformed)?.trim_end_matches('.').to_ascii_lowercase();
    let host = format!("{name}:{}", target.port_u16().unwrap_or(80));
    if method == "CONNECT" {
        return Ok(Request { host, head: None });
    }
    if target.scheme_str() != Some("http") {
        return Err(malformed());
    }

    // A client could send its next request, for another host, on a connection that stayed open.
    let query = target.query().map(|query| format!("?{query}")).unwrap_or_default();
    let mut head = format!("{method} {}{query} HTTP/1.{version}\r\n", target.path());
    head += &format!("Host: {}\r\nConnection: close\r\n", host.trim_end_matches(":80"));
    let mut head = head.into_bytes();
    for header in request.headers {
        let name = header.name.to_ascii_lowercase();
        if !(name == "host" || name == "connection" || name.starts_with("proxy-")) {
            head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    head.extend(b"\r\n");
    Ok(Request { host, head: Some(head) })
}

fn reach(host: &str, hosts: &[String]) -> Result<TcpStream, Refusal> {
    // Before any look-up: a name alone can carry a secret to whoever serves its domain.
    if !hosts.iter().any(|allowed| allowed == host) {
        let why = format!("{host} is not among the sandbox's `hosts`");
        return Err(Refusal(StatusCode::FORBIDDEN, why));
    }
    let unreachable =
        |cause| Refusal(StatusCode::BAD_GATEWAY, format!("cannot reach {host}: {cause}"));
    let mut outcome = Err(io::ErrorKind::NotFound.into());
    for address in host.to_socket_addrs().map_err(unreachable)? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    outcome.map_err(unreachable)
}

/// Passes on the end of the stream too. A failure ends the other direction as well.
fn pipe(mut from: impl Read, mut to: &TcpStream) {
    let ended = io::copy(&mut from, &mut to);
    let _ = to.shutdown(if ended.is_ok() { Shutdown::Write } else { Shutdown::Both });
}
