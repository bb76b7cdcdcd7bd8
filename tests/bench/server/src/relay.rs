//! A TCP relay that puts a database at a distance.
//!
//! It has threads that sleep, since tokio's timers count in whole milliseconds.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Passes each connection on to `target`. What a client sends arrives `delay` later, and answers
/// return at once.
pub(crate) fn serve(port: u16, target: u16, delay: Duration) -> io::Result<()> {
    for client in TcpListener::bind((Ipv4Addr::LOCALHOST, port))?.incoming() {
        let client = client?;
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, target))?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        thread::spawn(move || relay(&client, &server, delay));
    }
    Ok(())
}

/// Bytes are timed as they come, so those sent without waiting for an answer share one delay.
fn relay(mut client: &TcpStream, mut server: &TcpStream, delay: Duration) {
    let (sent, under_way) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::scope(|scope| {
        scope.spawn(move || {
            read_all(server, |bytes| client.write_all(bytes).is_ok());
            client.shutdown(Shutdown::Both).ok();
        });
        scope.spawn(move || {
            for (due, bytes) in under_way {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                if server.write_all(&bytes).is_err() {
                    break;
                }
            }
            server.shutdown(Shutdown::Both).ok();
        });
        read_all(client, move |bytes| sent.send((Instant::now() + delay, bytes.to_vec())).is_ok());
    });
}

/// Until the stream ends, or `take` wants no more.
fn read_all(mut stream: &TcpStream, mut take: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = stream.read(&mut buffer) {
        if !take(&buffer[..length]) {
            return;
        }
    }
}
