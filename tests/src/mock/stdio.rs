//! A mock as a process: `mock-stdio` connects its stdin and stdout to a Unix socket.

use tokio::io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use super::{Mock, Seen};
use crate::http::parse;

pub(super) fn listen(mock: &Mock, stop: &CancellationToken) -> JoinHandle<()> {
    let _ = std::fs::remove_file(mock.socket());
    let listener = UnixListener::bind(mock.socket()).unwrap();
    let (mock, stop) = (mock.clone(), stop.clone());
    tokio::spawn(async move {
        let mut processes = JoinSet::new();
        while let Some(Ok((socket, _))) = stop.run_until_cancelled(listener.accept()).await {
            processes.spawn(serve(mock.clone(), socket));
        }
        processes.shutdown().await;
    })
}

async fn serve(mock: Mock, socket: UnixStream) -> io::Result<()> {
    let (stdin, mut stdout) = socket.into_split();
    let mut lines = BufReader::new(stdin).lines();
    let Some(process) = lines.next_line().await?.map(|line| parse(&line)) else { return Ok(()) };
    let session = process["pid"].to_string();
    mock.note(|ledger| ledger.processes.push(process));
    let (outlet, mut messages) = mpsc::unbounded_channel();
    if !mock.revision().is_modern() {
        mock.state().sessions.insert(session.clone(), Some(outlet.clone()));
    }
    loop {
        tokio::select! {
            Some(message) = messages.recv() => {
                stdout.write_all(format!("{message}\n").as_bytes()).await?;
            }
            line = lines.next_line() => {
                let Some(line) = line? else { return Ok(()) };
                let seen = Seen::new(line, Some(session.clone()));
                match mock.arrived(&seen) {
                    Some(raw) if raw.hangs_up => return Ok(()),
                    Some(raw) => stdout.write_all(&raw.chunks.concat()).await?,
                    None => mock.receive(seen, outlet.clone()),
                }
            }
        }
    }
}
