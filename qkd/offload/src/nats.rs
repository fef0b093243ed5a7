//! How services and workers meet at a NATS server, and the service's side of it.
//!
//! NATS gives each message to one worker of a queue group, at most once. Jobs are pure functions,
//! so a service simply sends one again until some worker has answered.

use std::time::Duration;

use anyhow::anyhow;
use archistar_offload_client::api::VERSION;
use async_nats::connection::State;
use async_nats::{Client, ConnectOptions, StatusCode};
use futures::StreamExt;
use prometheus_client::metrics::counter::Counter;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout};

use crate::config::NatsConfig;
use crate::metrics::Metrics;
use crate::refusal::Refusal;
use crate::work::Work;

/// The most messages that wait for a subscriber. Further ones are dropped, and so sent again.
const MAX_PENDING_MESSAGES: usize = 256;
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// The first pause after a worker had no room. It doubles, up to the time between resendings.
const BUSY_PAUSE: Duration = Duration::from_millis(4);

/// A job on its way to a worker.
#[derive(Serialize, Deserialize)]
pub struct Order<W> {
    /// How much longer its answer is of use.
    pub patience_ms: u32,
    pub job: W,
}

#[derive(Serialize, Deserialize)]
pub enum Reply<A> {
    Done(Result<A, String>),
    Busy,
}

pub fn subject<W: Work>() -> String {
    format!("archistar.offload.v{VERSION}.{}", W::NAME)
}

/// Connects, and from then on reconnects by itself.
pub async fn connect(config: &NatsConfig) -> anyhow::Result<Client> {
    let mut options = ConnectOptions::new()
        .name("archistar-offload")
        .event_callback(|event| async move { tracing::info!("NATS: {event}") })
        .ping_interval(PING_INTERVAL)
        .subscription_capacity(MAX_PENDING_MESSAGES)
        .client_capacity(MAX_PENDING_MESSAGES);
    if let Some(path) = &config.token_file {
        options = options.token(archistar_service::read_small_text(path)?.trim().into());
    }
    // The library reads these without a bound.
    for path in [&config.ca, &config.certificate, &config.key].into_iter().flatten() {
        archistar_service::read_small(path)?;
    }
    if let Some(ca) = config.ca.clone() {
        options = options.add_root_certificates(ca).require_tls(true);
    }
    if let Some((certificate, key)) = config.certificate.clone().zip(config.key.clone()) {
        options = options.add_client_certificate(certificate, key).require_tls(true);
    }
    let connected = options.connect(&config.url).await;
    // The library's message already holds its cause.
    connected.map_err(|error| anyhow!("cannot join the NATS server at {}: {error}", config.url))
}

/// Why no job can travel now.
pub fn trouble(client: &Client) -> Option<&'static str> {
    (client.connection_state() != State::Connected).then_some("NATS is out of reach")
}

/// The workers, as a service sees them.
pub struct Workers {
    client: Client,
    resend: Duration,
    resent: Counter,
}

impl Workers {
    pub async fn connect(config: &NatsConfig, metrics: &Metrics) -> anyhow::Result<Self> {
        let resend = Duration::from_millis(config.resend_ms.get().into());
        Ok(Self { client: connect(config).await?, resend, resent: metrics.resent_frames.clone() })
    }

    pub fn trouble(&self) -> Option<&'static str> {
        trouble(&self.client)
    }

    /// Asks until a worker has done `job`. The caller gives up at `deadline`.
    pub async fn ask<W: Work>(
        &self,
        job: &W,
        deadline: Instant,
    ) -> Result<Result<W::Answer, String>, Refusal> {
        self.trouble().map_or(Ok(()), |why| Err(Refusal::unavailable(why)))?;
        // All attempts share an inbox, so a slow worker's answer still counts.
        let (inbox, mut pause) = (self.client.new_inbox(), BUSY_PAUSE);
        let mut replies = self.client.subscribe(inbox.clone()).await.map_err(Refusal::internal)?;
        loop {
            let patience_ms = (deadline - Instant::now()).as_millis() as u32;
            let order =
                postcard::to_stdvec(&Order { patience_ms, job }).map_err(Refusal::internal)?;
            let sent = self.client.publish_with_reply(subject::<W>(), inbox.clone(), order.into());
            sent.await.map_err(Refusal::internal)?;
            let Ok(message) = timeout(self.resend, replies.next()).await else {
                self.resent.inc();
                continue;
            };
            let message = message.filter(|it| it.status != Some(StatusCode::NO_RESPONDERS));
            let absent = || format!("no worker for version {VERSION} of the protocol is running");
            let message = message.ok_or_else(|| Refusal::unavailable(absent()))?;
            match postcard::from_bytes(&message.payload).map_err(Refusal::internal)? {
                Reply::Done(answer) => return Ok(answer),
                Reply::Busy => sleep(pause).await,
            }
            pause = self.resend.min(2 * pause);
        }
    }
}

#[cfg(test)]
mod tests {
    use archistar_bits::Bits;
    use archistar_ldpc::{CodeId, Family, Job, Shape};
    use archistar_rempa::{Answer, Task};

    use super::*;

    fn bytes(message: impl Serialize) -> Vec<u8> {
        postcard::to_stdvec(&message).unwrap()
    }

    /// The bodies over HTTP are lists of the same jobs and answers.
    #[test]
    fn work_has_the_bytes_of_version_1() {
        let bits = |byte| Bits::from_bytes(&[byte], 3);
        let shape = Shape { family: Family::BeliefPropagation, columns: 9, rows: 4 };
        let code = CodeId { shape, hash: [7; 16] };
        let job = Job { code, syndrome: bits(5), bits: 100, qber: 0.25 };
        let expected = [&[50, 0, 9, 4][..], &[7; 16], &[3, 1, 5, 100, 0, 0, 0x80, 0x3e]].concat();
        assert_eq!(bytes(Order { patience_ms: 50, job }), expected);
        assert_eq!(bytes(Task { seed: bits(5), planes: vec![bits(6)] }), [3, 1, 5, 1, 3, 1, 6]);
        assert_eq!(bytes(Reply::Done(Ok(Answer(vec![bits(5)])))), [0, 0, 1, 3, 1, 5]);
        assert_eq!(bytes(Reply::<Answer>::Busy), [1]);
        assert_eq!(subject::<Job>(), "archistar.offload.v1.decode");
    }
}
