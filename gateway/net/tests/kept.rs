//! No request is written to a connection that its server has closed, or has said that it will.

#![expect(clippy::unwrap_used, reason = "it fails the test")]

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use http::Request;
use lockgate_net::{Error, HttpClient};

/// Answers one request on each connection, and then hands that over.
fn server(headers: &'static str) -> (String, mpsc::Receiver<TcpStream>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (answered, connections) = mpsc::channel();
    thread::spawn(move || {
        for mut socket in listener.incoming().map(Result::unwrap) {
            BufReader::new(&socket).lines().map(Result::unwrap).find(String::is_empty);
            let head = format!("HTTP/1.1 200 OK\r\n{headers}content-length: 0\r\n\r\n");
            socket.write_all(head.as_bytes()).unwrap();
            let _ = answered.send(socket);
        }
    });
    (url, connections)
}

async fn get(client: &HttpClient, url: &str) -> Result<u16, Error> {
    let request = Request::get(url).body("".into()).unwrap();
    Ok(client.fetch(request, 0).await?.status().as_u16())
}

#[tokio::test]
async fn a_close_that_the_runtime_has_not_seen_yet_costs_no_request() {
    let (url, connections) = server("");
    let client = HttpClient::new(None).unwrap();
    for _ in 0..20 {
        assert_eq!(get(&client, &url).await.unwrap(), 200);
        drop(connections.recv().unwrap());
        // This stands for a gateway that is too busy to poll its sockets.
        thread::sleep(Duration::from_millis(20));
    }
}

#[tokio::test]
async fn a_connection_is_let_go_before_the_time_that_its_server_names() {
    let (url, connections) = server("Keep-Alive: timeout=1, max=100\r\n");
    let client = HttpClient::new(None).unwrap();
    for _ in 0..3 {
        assert_eq!(get(&client, &url).await.unwrap(), 200);
        // The server's close crosses with whatever comes next on that connection.
        let socket = connections.recv().unwrap();
        thread::spawn(move || socket.peek(&mut [0]));
        // Being idle is the absence of events, so there is none to wait on.
        tokio::time::sleep(Duration::from_millis(600)).await;
    }
}
