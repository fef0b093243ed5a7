//! One client's connection.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use archistar_tls::{Endpoint, Peer};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::{debug, info};

use crate::{Caller, Handler, Limits};

const LINGER: Duration = Duration::from_secs(2);

/// What a port's connections share.
pub struct Port<H> {
    pub tls: Option<Endpoint>,
    pub limits: Limits,
    pub handler: Arc<H>,
    pub stopping: CancellationToken,
}

impl<H: Handler> Port<H> {
    pub async fn serve(&self, mut socket: TcpStream, caller: Caller) {
        if let Err(error) = self.talk(&mut socket, caller).await {
            debug!("a connection failed: {error:#}");
        }
        // Closing on unread bytes sends a reset, which would destroy a refusal before a client
        // that is still sending its body has read it.
        let mut sink = tokio::io::sink();
        let drain = timeout(LINGER, tokio::io::copy(&mut socket, &mut sink));
        self.stopping.run_until_cancelled(drain).await;
    }

    async fn talk(&self, socket: &mut TcpStream, caller: Caller) -> anyhow::Result<()> {
        socket.set_nodelay(true)?;
        // Drops a client that has gone, or has stopped reading.
        SockRef::from(&*socket).set_tcp_user_timeout(Some(self.limits.send_timeout))?;
        let Some(tls) = &self.tls else { return self.talk_http(socket, &caller).await };
        let stream = tls.accept(socket).await.inspect_err(|error| {
            // A client whose certificate is refused hears little of the reason.
            if tls.checks_clients() {
                info!(client = %caller.address, "no TLS session: {error}");
            }
        })?;
        let peer = Peer::of(stream.ssl()).ok();
        self.talk_http(stream, &Caller { peer, ..caller }).await
    }

    async fn talk_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        caller: &Caller,
    ) -> anyhow::Result<()> {
        let mut http = http1::Builder::new();
        let head_timeout = if caller.is_surplus { LINGER } else { self.limits.head_timeout };
        http.timer(TokioTimer::new()).header_read_timeout(head_timeout);
        // With `writev` an answer is not copied, so whatever its body holds is held until it is sent.
        http.keep_alive(!caller.is_surplus).max_buf_size(self.limits.buffer_bytes).writev(true);
        let service = service_fn(|request| async move {
            Ok::<_, Infallible>(self.handler.handle(request, caller).await)
        });
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        if let Some(outcome) = self.stopping.run_until_cancelled(connection.as_mut()).await {
            return Ok(outcome?);
        }
        connection.as_mut().graceful_shutdown();
        Ok(connection.await?)
    }
}
