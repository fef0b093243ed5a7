//! Connects hyper's clients.
//!
//! The connector of `hyper-openssl` is tied to one context, for which it parses the system's
//! authorities whether they are trusted or not. An [`Endpoint`]'s context follows its files.

use std::pin::Pin;
use std::task::{self, Poll};

use anyhow::Context;
use hyper::Uri;
use hyper_openssl::SslStream;
use hyper_openssl::client::legacy::MaybeHttpsStream;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower_service::Service;

use crate::Endpoint;
use crate::endpoint::explained;

type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;

/// Connects a hyper client to `http` URLs and, given an [`Endpoint`], to `https` ones.
#[derive(Clone)]
pub struct Connector {
    tcp: HttpConnector,
    tls: Option<Endpoint>,
}

impl Connector {
    /// With `tls`, it checks each `https` server's certificate and name.
    pub fn new(tls: Option<Endpoint>) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        Self { tcp, tls }
    }

    async fn connect(mut self, uri: Uri) -> anyhow::Result<Stream> {
        let tcp = self.tcp.call(uri.clone()).await?;
        if uri.scheme_str() != Some("https") {
            return Ok(Stream::Http(tcp));
        }
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let ssl = self.tls.context("the client is not set up for https")?.dial(host)?;
        let mut stream = SslStream::new(ssl, tcp)?;
        let shaken = Pin::new(&mut stream).connect().await;
        explained(shaken, stream.ssl())?;
        Ok(Stream::Https(stream))
    }
}

impl Service<Uri> for Connector {
    type Response = Stream;
    type Error = anyhow::Error;
    type Future = Pin<Box<dyn Future<Output = anyhow::Result<Stream>> + Send>>;

    fn poll_ready(&mut self, context: &mut task::Context<'_>) -> Poll<anyhow::Result<()>> {
        self.tcp.poll_ready(context).map_err(Into::into)
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(self.clone().connect(uri))
    }
}
