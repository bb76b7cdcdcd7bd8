//! Syslog over TLS: the messages of RFC 5424 in the frames of RFC 5425.
//!
//! Syslog has no acknowledgement, and a write succeeds although the collector has died. So each
//! batch has a connection of its own, and counts only once the collector has answered our
//! `close_notify`, which it can read only after all the messages.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::path::Path;

use lockgate_audit::Record;
use lockgate_net::Tls;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

use crate::follow::Line;
use crate::retry::{Failure, in_time};

/// The facility "log audit", at the severity "informational".
const PRIORITY: u8 = 13 * 8 + 6;
/// Some collectors never send `close_notify`. One that closes without it this often in a row is
/// taken to be such, and not to be dying.
const HABIT: u8 = 3;

pub(super) struct Syslog {
    host: String,
    port: u16,
    tls: Tls,
    bare_closes: u8,
}

/// How a collector ended a connection that it did not reset.
enum Close {
    Notified,
    Bare,
}

impl Syslog {
    pub(super) fn new(
        host: &str,
        port: u16,
        ca_file: Option<&Path>,
    ) -> Result<Self, lockgate_net::Error> {
        Ok(Self { host: host.to_owned(), port, tls: Tls::new(ca_file)?, bare_closes: 0 })
    }

    /// `text` has a line for each record of `batch`.
    pub(super) async fn send(&mut self, batch: &[Line], text: &[u8]) -> Result<(), Failure> {
        let frames = frames(batch, text).map_err(Failure::passing)?;
        let failed = |cause| Failure::passing(format_args!("{}:{}: {cause}", self.host, self.port));
        match in_time(async { self.transmit(&frames).await.map_err(failed) }).await? {
            Close::Notified => self.bare_closes = 0,
            Close::Bare => self.bare_closes = self.bare_closes.saturating_add(1),
        }
        if (1..HABIT).contains(&self.bare_closes) {
            return Err(Failure::passing("the collector hung up without closing TLS"));
        }
        Ok(())
    }

    async fn transmit(&self, frames: &[u8]) -> Result<Close, Box<dyn Error + Send + Sync>> {
        let (connector, name) = (self.tls.connector().await?, self.host.clone());
        let socket = TcpStream::connect((self.host.as_str(), self.port)).await?;
        socket.set_nodelay(true)?;
        let greeted = Instant::now();
        let mut stream = connector.connect(ServerName::try_from(name)?, socket).await?;
        let round_trip = greeted.elapsed();

        stream.write_all(frames).await?;
        stream.flush().await?;
        if timeout(round_trip, closed(&mut stream)).await.is_ok() {
            return Err("the collector closed the connection before the batch had ended".into());
        }
        stream.shutdown().await?;
        let close = closed(&mut stream).await?;
        // A close of the collector's own may have crossed ours. Then a reset follows it.
        sleep(round_trip).await;
        stream.get_ref().0.take_error()?.map_or(Ok(close), |reset| Err(reset.into()))
    }
}

async fn closed(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Close> {
    match tokio::io::copy(stream, &mut tokio::io::sink()).await {
        Ok(_) => Ok(Close::Notified),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(Close::Bare),
        Err(error) => Err(error),
    }
}

fn frames(batch: &[Line], text: &[u8]) -> io::Result<Vec<u8>> {
    let mut frames = Vec::new();
    for ((_, line), message) in batch.iter().zip(text.split(|byte| *byte == b'\n')) {
        let Record { time, event, .. } = Record::parse(line.as_bytes())?;
        let header = format!("<{PRIORITY}>1 {time:.3} - lockgate - {event:.32} - ");
        frames.extend(format!("{} {header}", header.len() + message.len()).bytes());
        frames.extend(message);
    }
    Ok(frames)
}
