//! The way to one server, and its standing.

use std::sync::{LazyLock, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};

use archistar_bounded::AtMost;
use archistar_reconcile::remote::Credit;
use archistar_tls::{Connector, Endpoint};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Bytes;
use hyper::header::CONTENT_TYPE;
use hyper::{Method, Request, StatusCode};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use serde::de::DeserializeOwned;
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tracing::warn;

use crate::api::{DEADLINE_HEADER, VERSION, post_quantum};
use crate::{ServerConfig, ServerStatus};

/// Shorter than the service's, so that no request meets a connection that is being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(90);
const MAX_IDLE_CONNECTIONS: usize = 8;
/// A bench doubles this often while faults follow one another.
const MAX_DOUBLINGS: u32 = 6;
const MAX_REASON_CHARS: usize = 200;
/// A party has Python's TLS, which is post-quantum only with a recent OpenSSL.
const PARTY_GROUPS: &str = "X25519MLKEM768:X25519";

/// Why a server is benched.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("lied: {0}")]
    Lied(String),
    #[error("stalled: no answer within {0:?}")]
    Stalled(Duration),
    #[error("failed: {0}")]
    Failed(String),
    #[error("busy: {0}")]
    Busy(String),
}

impl Fault {
    fn first_bench(&self) -> Duration {
        Duration::from_secs(match self {
            Self::Lied(_) => 3600,
            Self::Stalled(_) => 30,
            Self::Failed(_) => 5,
            Self::Busy(_) => 1,
        })
    }
}

pub(crate) struct Server {
    url: String,
    timeout: Duration,
    tls: Option<Endpoint>,
    http: Client<Connector, Full<Bytes>>,
    standing: Mutex<Standing>,
}

#[derive(Default)]
pub(crate) struct Standing {
    pub status: ServerStatus,
    pub credit: Credit,
    benched_until: Option<Instant>,
    faults_in_a_row: u32,
}

impl Server {
    pub fn new(
        name: &str,
        config: &ServerConfig,
        timeout: Duration,
        is_party: bool,
    ) -> anyhow::Result<Self> {
        let uri = config.uri()?;
        let mut tls = config.tls.clone().unwrap_or_default();
        tls.groups = tls.groups.or(is_party.then(|| PARTY_GROUPS.into()));
        let is_https = uri.scheme_str() == Some("https");
        let tls = is_https.then(|| Endpoint::client(&post_quantum(&tls))).transpose()?;
        let http = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS)
            .build(Connector::new(tls.clone()));
        let url = uri.to_string().trim_end_matches('/').to_owned();
        let status = ServerStatus { name: name.into(), url: url.clone(), ..Default::default() };
        let standing = Standing { status, ..Standing::default() }.into();
        Ok(Self { url, timeout, tls, http, standing })
    }

    /// Posts encoded work of the kind `name`, and waits for the answer until the deadline.
    pub async fn post(
        &self,
        name: &str,
        body: Vec<u8>,
        max_answer_bytes: usize,
    ) -> Result<Bytes, Fault> {
        self.ask(name, Some(body), max_answer_bytes).await
    }

    /// Posts `body`, or else gets the page `name`, for an answer in JSON.
    pub async fn json<T: DeserializeOwned>(
        &self,
        name: &str,
        body: Option<Vec<u8>>,
        max_answer_bytes: usize,
    ) -> Result<T, Fault> {
        let answer = self.ask(name, body, max_answer_bytes).await?;
        serde_json::from_slice(&answer).map_err(|_| malformed())
    }

    async fn ask(
        &self,
        name: &str,
        body: Option<Vec<u8>>,
        max_answer_bytes: usize,
    ) -> Result<Bytes, Fault> {
        let exchange = timeout(self.timeout, self.exchange(name, body, max_answer_bytes));
        let (status, body) = exchange.await.map_err(|_| Fault::Stalled(self.timeout))??;
        let refusal = || format!("{status}: {}", printable(&body));
        match status {
            StatusCode::OK => Ok(body),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Err(Fault::Busy(refusal()))
            }
            _ => Err(Fault::Failed(refusal())),
        }
    }

    async fn exchange(
        &self,
        name: &str,
        body: Option<Vec<u8>>,
        max_answer_bytes: usize,
    ) -> Result<(StatusCode, Bytes), Fault> {
        let failed = |error: anyhow::Error| Fault::Failed(error.root_cause().to_string());
        let request = Request::builder()
            .method(if body.is_some() { Method::POST } else { Method::GET })
            .uri(format!("{}/v{VERSION}/{name}", self.url))
            .header(CONTENT_TYPE, "application/octet-stream")
            .header(DEADLINE_HEADER, self.timeout.as_millis() as u64)
            .body(body.unwrap_or_default().into())
            .map_err(|error| failed(error.into()))?;
        let response = self.http.request(request).await.map_err(|error| failed(error.into()))?;
        let status = response.status();
        match Limited::new(response.into_body(), max_answer_bytes).collect().await {
            Ok(body) => Ok((status, body.to_bytes())),
            Err(error) if error.is::<LengthLimitError>() && status == StatusCode::OK => {
                Err(Fault::Lied("its answer is too long".into()))
            }
            Err(error) => Err(failed(anyhow::Error::from_boxed(error))),
        }
    }

    /// Gives it no work for a while. Requests that fail together count once.
    pub fn bench(&self, fault: &Fault) {
        let (mut standing, is_lie) = (self.standing(), matches!(fault, Fault::Lied(_)));
        let pause = fault.first_bench() * (1 << standing.faults_in_a_row.min(MAX_DOUBLINGS));
        let remaining = standing.remaining_bench();
        if !remaining.is_zero() && (!is_lie || remaining > fault.first_bench() / 2) {
            return;
        }
        warn!("the offload server {} {fault}; benched for {pause:?}", standing.status.name);
        standing.benched_until = Some(Instant::now() + pause);
        standing.faults_in_a_row += 1;
        standing.status.benched = Some(fault.to_string());
        if is_lie {
            standing.status.lies += 1;
            standing.credit = Credit::default();
        } else {
            standing.status.failures += 1;
        }
    }

    /// Notes that an answer of its was taken.
    pub fn succeed(&self) {
        let mut standing = self.standing();
        standing.status.frames += 1;
        standing.faults_in_a_row = 0;
    }

    pub fn is_benched(&self) -> bool {
        !self.standing().remaining_bench().is_zero()
    }

    pub fn status(&self) -> ServerStatus {
        let standing = self.standing();
        let mut status = standing.status.clone();
        status.benched.take_if(|_| standing.remaining_bench().is_zero());
        status
    }

    pub fn tls(&self) -> Option<&Endpoint> {
        self.tls.as_ref()
    }

    pub fn standing(&self) -> MutexGuard<'_, Standing> {
        self.standing.lock().expect("not poisoned")
    }
}

impl Standing {
    fn remaining_bench(&self) -> Duration {
        let until = self.benched_until;
        until.map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()))
    }
}

/// Runs `futures` side by side and waits for them all. They get a thread of their own, since the
/// caller may be inside another runtime, or inside none.
pub(crate) fn block_on_all<F>(futures: impl IntoIterator<Item = F>) -> Vec<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("offload").enable_all();
        builder.build().expect("the system starts a thread")
    });
    let start = |future: F| {
        let (sender, receiver) = mpsc::sync_channel(1);
        RUNTIME.spawn(async move { sender.send(future.await).ok() });
        receiver
    };
    let receivers: Vec<_> = futures.into_iter().map(start).collect();
    receivers.iter().map(|receiver| receiver.recv().expect("a request does not panic")).collect()
}

/// Reads a list of up to `MAX` answers.
pub(crate) fn read_answers<const MAX: usize, T: DeserializeOwned>(
    body: &[u8],
) -> Result<Vec<T>, Fault> {
    match postcard::take_from_bytes::<AtMost<MAX, T>>(body) {
        Ok((AtMost(answers), [])) => Ok(answers),
        _ => Err(malformed()),
    }
}

fn malformed() -> Fault {
    Fault::Lied("its answer is malformed".into())
}

/// A stranger's words, fit for a log or a terminal.
pub(crate) fn printable(body: &[u8]) -> String {
    let line = body.iter().take_while(|&&byte| byte != b'\n').take(MAX_REASON_CHARS);
    line.map(|&byte| if byte.is_ascii_graphic() { byte.into() } else { ' ' }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_stops_at_the_first_answer_too_many() {
        assert_eq!(read_answers::<2, Option<u8>>(&[2, 0, 1, 7]).unwrap(), [None, Some(7)]);
        assert!(read_answers::<2, Option<u8>>(&[3, 0, 0, 0]).is_err());
    }
}
