//! A port's bounds, as its clients meet them.

use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use archistar_http::{Caller, Handler, Limits, serve};
use hyper::body::Incoming;
use hyper::{Request, Response};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(60);
const REQUEST: &str = "GET / HTTP/1.1\r\nconnection: close\r\n\r\n";

struct Places;

impl Handler for Places {
    type Body = String;

    async fn handle(&self, _: Request<Incoming>, caller: &Caller) -> Response<String> {
        Response::new(if caller.is_surplus { "surplus" } else { "served" }.into())
    }
}

async fn start(limits: Limits) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(serve(listener, None, limits, Arc::new(Places), pending::<()>()));
    address
}

async fn send(address: SocketAddr, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

async fn read_to_end(mut stream: TcpStream) -> String {
    let mut text = String::new();
    timeout(PATIENCE, stream.read_to_string(&mut text)).await.unwrap().unwrap();
    text
}

#[tokio::test]
async fn a_caller_beyond_the_limit_waits_for_a_place() {
    let address = start(Limits { connections: 1, ..Limits::DEFAULT }).await;
    let (first, second) = (send(address, "").await, send(address, REQUEST).await);
    assert!(timeout(Duration::from_millis(100), second.peek(&mut [0])).await.is_err());
    drop(first);
    assert!(read_to_end(second).await.ends_with("served"));
}

#[tokio::test]
async fn a_surplus_caller_gets_one_answer() {
    let address = start(Limits { connections: 1, surplus: 1, ..Limits::DEFAULT }).await;
    let _first = send(address, "").await;
    let twice = send(address, &"GET / HTTP/1.1\r\n\r\n".repeat(2)).await;
    assert_eq!(read_to_end(twice).await.matches("surplus").count(), 1);
}

#[tokio::test]
async fn a_head_that_never_ends_is_cut_off() {
    let head_timeout = Duration::from_millis(50);
    let address = start(Limits { head_timeout, ..Limits::DEFAULT }).await;
    assert_eq!(read_to_end(send(address, "GET / HTTP/1.1\r\n").await).await, "");
}
