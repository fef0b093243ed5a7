//! Listening for connections.

use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::{TcpListener, TcpStream, ToSocketAddrs};
use tokio::sync::Semaphore;

/// The pause after a failed `accept`, which mostly means that descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

/// Binds `address`, at once even if a killed process held it.
pub async fn listen(address: impl ToSocketAddrs + Display) -> anyhow::Result<TcpListener> {
    TcpListener::bind(&address).await.with_context(|| format!("cannot listen at {address}"))
}

/// Gives each connection a task, and never returns. While `limit` of them run, further callers
/// wait in the listener's queue.
pub async fn accept_each<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    limit: usize,
    serve: impl Fn(TcpStream, SocketAddr) -> F,
) {
    let permits = Arc::new(Semaphore::new(limit));
    while let Ok(permit) = Arc::clone(&permits).acquire_owned().await {
        match listener.accept().await {
            Ok((socket, address)) => {
                let connection = serve(socket, address);
                tokio::spawn(async move {
                    connection.await;
                    drop(permit);
                });
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}
