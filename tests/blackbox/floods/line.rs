//! A client that writes whatever bytes it is told, and reads only when it is told.

use std::io::ErrorKind;

use lockgate_tests::{Agent, Value, json, secret, soon};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};

pub(super) const HEALTH: &str = "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n";

pub(super) struct Line(BufReader<TcpStream>);

impl Line {
    /// Its small buffer soon fills when it does not read.
    pub(super) async fn open(url: &str) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(128 << 10).unwrap();
        let address = url.trim_start_matches("http://").parse().unwrap();
        Self(BufReader::new(soon("a connection", socket.connect(address)).await.unwrap()))
    }

    pub(super) async fn saying(url: &str, bytes: impl AsRef<[u8]>) -> Self {
        let mut line = Self::open(url).await;
        assert!(line.send(bytes).await, "the gateway hung up");
        line
    }

    /// False if the gateway has hung up.
    pub(super) async fn send(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        soon("room to write", self.0.write_all(bytes.as_ref())).await.is_ok()
    }

    pub(super) async fn ask(&mut self, request: &str) -> String {
        self.send(request).await;
        self.response().await
    }

    /// The next response's status line and headers; empty if the connection ends first.
    pub(super) async fn head(&mut self) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n")
            && matches!(soon("a response", self.0.read_line(&mut head)).await, Ok(1..))
        {}
        head
    }

    /// The same, with a body of the stated length.
    pub(super) async fn response(&mut self) -> String {
        let head = self.head().await;
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        soon("a body", self.0.read_exact(&mut body)).await.unwrap();
        head + &String::from_utf8_lossy(&body)
    }

    /// Returns how many bytes came.
    pub(super) async fn read_up_to(&mut self, bytes: usize) -> usize {
        soon("more to read", self.0.read(&mut vec![0; bytes])).await.unwrap()
    }

    /// All that comes until the connection ends.
    pub(super) async fn rest(mut self) -> String {
        let mut rest = Vec::new();
        soon("the connection's end", self.0.read_to_end(&mut rest)).await.ok();
        String::from_utf8_lossy(&rest).into()
    }

    /// Whether the gateway has neither answered nor hung up.
    pub(super) fn is_waiting(&self) -> bool {
        self.0.get_ref().try_read(&mut [0]).is_err_and(|it| it.kind() == ErrorKind::WouldBlock)
    }
}

/// The head of a call by the key `ci`, with headers that say how its body comes.
pub(super) fn call_head(tool: &str, framing: &str) -> String {
    format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n\
         content-type: application/json\r\nmcp-protocol-version: 2026-07-28\r\n\
         mcp-method: tools/call\r\nmcp-name: {tool}\r\n{framing}\r\n\r\n",
        secret("ci")
    )
}

/// A whole call by the key `ci`, which asks for progress and for the connection to end with it.
pub(super) fn call(tool: &str, arguments: Value) -> String {
    let params = json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": 1 } });
    let body = Agent::new("").message("tools/call", params).to_string();
    call_head(tool, &format!("connection: close\r\ncontent-length: {}", body.len())) + &body
}

/// The head of a sign-in to the console, which anybody may send.
pub(super) fn sign_in_head(framing: &str) -> String {
    format!("POST /api/v1/session HTTP/1.1\r\nhost: localhost\r\n{framing}\r\n\r\n")
}

pub(super) fn inbox() -> String {
    let key = secret("lead");
    format!(
        "GET /api/v1/approvals HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {key}\r\n\r\n"
    )
}

/// Each listener, with the head of a POST that it takes.
pub(super) fn posts(gate: &lockgate_tests::Gate, framing: &str) -> [(String, String); 2] {
    [(gate.url(""), call_head("pay__echo", framing)), (gate.admin_url(""), sign_in_head(framing))]
}
