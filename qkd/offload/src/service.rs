//! A request's way from a tenant to the cores or the workers, and back.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use archistar_http::{Caller, Handler};
use archistar_ldpc::{Code, Family, Job, Shape};
use archistar_offload_client::api::{DEADLINE_HEADER, MAX_DEADLINE, VERSIONS};
use archistar_rempa::Task;
use archistar_service::shutdown_signal;
use archistar_tls::{Endpoint, Peer};
use futures::future::try_join_all;
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes};
use hyper::header::{CONNECTION, HeaderValue, RETRY_AFTER};
use hyper::{Method, StatusCode};
use serde_json::json;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::config::{ANONYMOUS, Config};
use crate::metrics::Metrics;
use crate::nats::Workers;
use crate::port::{self, Request, Response, respond};
use crate::refusal::Refusal;
use crate::scheduler::{Reservation, Scheduler, Ticket};
use crate::work::Work;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(10);
/// Clients then connect anew, and so spread over replicas that have come since.
const MAX_CONNECTION_AGE: Duration = Duration::from_secs(300);
const RELOAD_INTERVAL: Duration = Duration::from_secs(1);
/// A request's bytes are held twice, and its answer is at most four times as long.
const MEMORY_PER_BYTE: usize = 6;

struct Service {
    scheduler: Arc<Scheduler>,
    metrics: Arc<Metrics>,
    workers: Option<Workers>,
    /// Present if tenants are known by their certificates.
    verifier: Option<Endpoint>,
    info: Bytes,
    operator: Option<String>,
    draining: CancellationToken,
}

/// Serves until SIGTERM or SIGINT, and then answers what it has taken on.
pub async fn run(config: Config, file: Option<PathBuf>) -> anyhow::Result<()> {
    let (metrics, draining) = (Arc::new(Metrics::new()), CancellationToken::new());
    let tls = config.tls.as_ref().map(Endpoint::server).transpose()?;
    let (workers, slots) = match &config.nats {
        Some(nats) => (Some(Workers::connect(nats, &metrics).await?), nats.in_flight.get().into()),
        None => (None, config.threads()),
    };
    let service = Arc::new(Service {
        scheduler: Scheduler::new(slots, config.quotas()),
        metrics,
        workers,
        verifier: tls.clone().filter(|_| config.knows_tenants()),
        info: info()?.into(),
        operator: config.operator.clone(),
        draining: draining.clone(),
    });
    tls.iter().for_each(|tls| drop(tokio::spawn(tls.clone().warn_of_expiry())));
    file.into_iter().for_each(|file| drop(tokio::spawn(Arc::clone(&service).follow(file))));
    let pages = Arc::clone(&service);
    port::open_admin(config.admin, move |path: &str| pages.page(path)).await?;
    let stop = draining.clone().cancelled_owned();
    let serving = port::open("serving", config.listen, tls, service, stop).await?;
    shutdown_signal().await?;
    info!("draining");
    draining.cancel();
    Ok(serving.await?)
}

/// What a client may ask for. Codes are generated on demand, so one's name vouches for all.
fn info() -> anyhow::Result<String> {
    let shape = Shape { family: Family::BeliefPropagation, columns: 1024, rows: 160 };
    let sample = json!({ "shape": shape, "hash": Code::of_shape(shape)?.id().to_string() });
    let info = json!({
        "versions": Vec::from_iter(VERSIONS.range()),
        "max_deadline_ms": MAX_DEADLINE.as_millis(),
        "codes": { "min_rows": Shape::MIN_ROWS, "max_columns": Shape::MAX_COLUMNS, "sample": sample },
        "work": { Job::NAME: limits::<Job>(), Task::NAME: limits::<Task>() },
    });
    Ok(format!("{info:#}\n"))
}

fn limits<W: Work>() -> serde_json::Value {
    json!({ "max_jobs": W::MAX_JOBS, "max_request_bytes": W::MAX_REQUEST_BYTES })
}

fn version_in(path: &str) -> Option<u64> {
    path.strip_prefix("/v")?.split_once('/')?.0.parse().ok()
}

impl Handler for Service {
    type Body = port::Body;

    async fn handle(&self, request: Request, caller: &Caller) -> Response {
        let mut response = self.route(request, caller.peer.as_ref()).await;
        if caller.since.elapsed() > MAX_CONNECTION_AGE {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

impl Service {
    async fn route(&self, request: Request, peer: Option<&Peer>) -> Response {
        let uri = request.uri().clone();
        if let Some(Err(unknown)) = version_in(uri.path()).map(|found| VERSIONS.check(found)) {
            return respond(StatusCode::NOT_FOUND, format!("{unknown}\n"));
        }
        let answered = match (request.method(), uri.path()) {
            (&Method::POST, "/v1/decode") => self.answer::<Job>(request, peer).await,
            (_, "/v1/amplify" | "/v1/operator") if self.operator.is_none() => {
                let reason = "the service has no operator, and so takes no shares; give --operator";
                Err(Refusal::new(StatusCode::NOT_FOUND, reason))
            }
            (&Method::POST, "/v1/amplify") => self.answer::<Task>(request, peer).await,
            (&Method::GET, "/v1/operator") => {
                Ok(json!({ "operator": self.operator }).to_string().into())
            }
            (&Method::GET, "/info") => Ok(self.info.clone()),
            // Tenants do not see each other's usage.
            (&Method::GET, "/metrics") if self.verifier.is_some() => {
                Err(Refusal::new(StatusCode::NOT_FOUND, "the metrics are on the admin port"))
            }
            (&Method::GET | &Method::HEAD, path) => return self.page(path),
            _ => Err(Refusal::new(StatusCode::NOT_FOUND, "no such work; see /info")),
        };
        match answered {
            Ok(body) => respond(StatusCode::OK, body),
            Err(Refusal { status, reason, retry_after_s }) => {
                let mut response = respond(status, reason + "\n");
                response.headers_mut().extend(retry_after_s.map(|s| (RETRY_AFTER, s.into())));
                response
            }
        }
    }

    async fn answer<W: Work>(
        &self,
        request: Request,
        peer: Option<&Peer>,
    ) -> Result<Bytes, Refusal> {
        let (start, tenant) = (Instant::now(), self.identify(peer)?);
        let answered = async {
            let deadline = start + patience(&request)?;
            let late = |_| Refusal::new(StatusCode::GATEWAY_TIMEOUT, "the deadline has passed");
            let work = self.do_jobs::<W>(&tenant, request, deadline);
            timeout_at(deadline, work).await.map_err(late)?
        };
        let answered = answered.await;
        match &answered {
            Ok(_) => self.metrics.request_seconds.observe(start.elapsed().as_secs_f64()),
            Err(refusal) => self.metrics.count_refusal(&tenant, refusal.status),
        }
        answered
    }

    fn identify(&self, peer: Option<&Peer>) -> Result<String, Refusal> {
        let forbidden = |reason| Refusal::new(StatusCode::FORBIDDEN, reason);
        let tenant = match self.verifier.as_ref().zip(peer) {
            Some((tls, peer)) => tls.identify(peer).map_err(|why| forbidden(format!("{why:#}")))?,
            None => ANONYMOUS.into(),
        };
        if self.scheduler.serves(&tenant) {
            return Ok(tenant);
        }
        tracing::info!(tenant, "refused a client that is not among the tenants");
        Err(forbidden(format!("{tenant:?} is not among the service's [tenants]")))
    }

    async fn do_jobs<W: Work>(
        &self,
        tenant: &str,
        request: Request,
        deadline: Instant,
    ) -> Result<Bytes, Refusal> {
        let length = length::<W>(&request)?;
        let reservation = self.scheduler.reserve(tenant, MEMORY_PER_BYTE * length)?;
        let jobs = read_jobs::<W>(request).await?;
        let tickets = self.scheduler.admit(tenant, jobs.len(), jobs.iter().map(W::bits).sum())?;
        let jobs = jobs.into_iter().zip(tickets);
        let answers = jobs.map(|(job, ticket)| self.do_job(tenant, job, ticket, deadline));
        let body = postcard::to_stdvec(&try_join_all(answers).await?).map_err(Refusal::internal)?;
        Ok(Bytes::from_owner(Answer { body, _reservation: reservation }))
    }

    async fn do_job<W: Work>(
        &self,
        tenant: &str,
        job: W,
        mut ticket: Ticket,
        deadline: Instant,
    ) -> Result<W::Answer, Refusal> {
        ticket.turn().await;
        let (start, bits) = (Instant::now(), job.bits());
        let answer = match self.workers.as_ref().filter(|_| W::MAY_TRAVEL) {
            Some(workers) => workers.ask(&job, deadline).await?,
            // The ticket goes along, since the core stays busy even if the request is given up.
            None => spawn_blocking(move || (job.run(), drop(ticket)).0)
                .await
                .map_err(Refusal::internal)?,
        };
        let answer = answer.map_err(Refusal::unprocessable)?;
        self.metrics.count_job::<W>(tenant, bits, start.elapsed());
        Ok(answer)
    }

    fn page(&self, path: &str) -> Response {
        let (waiting, running) = self.scheduler.load();
        self.metrics.waiting_jobs.set(waiting as i64);
        self.metrics.running_jobs.set(running as i64);
        let draining = self.draining.is_cancelled().then_some("draining");
        self.metrics.page(path, draining.or(self.workers.as_ref().and_then(Workers::trouble)))
    }

    /// Keeps the tenants and their quotas as `file` has them. A faulty file changes nothing.
    async fn follow(self: Arc<Self>, file: PathBuf) {
        let mut seen = None;
        loop {
            let content = Some(archistar_service::read_small(&file).ok());
            if seen != content {
                match Config::read(&file) {
                    Ok(config) if config.knows_tenants() == self.verifier.is_some() => {
                        info!(tenants = config.quotas().len(), "quotas loaded");
                        self.scheduler.set_quotas(config.quotas());
                    }
                    Ok(_) => {
                        warn!("keeping the previous quotas: a change of [tls] needs a restart")
                    }
                    Err(error) => warn!("keeping the previous quotas: {error:#}"),
                }
            }
            seen = content;
            sleep(RELOAD_INTERVAL).await;
        }
    }
}

/// An encoded answer, whose memory counts against its tenant until it is sent.
struct Answer {
    body: Vec<u8>,
    _reservation: Reservation,
}

impl AsRef<[u8]> for Answer {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

fn patience(request: &Request) -> Result<Duration, Refusal> {
    let Some(header) = request.headers().get(DEADLINE_HEADER) else { return Ok(DEFAULT_DEADLINE) };
    let ms = header.to_str().ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
        Refusal::new(StatusCode::BAD_REQUEST, format!("{DEADLINE_HEADER} must be a whole number"))
    })?;
    Ok(Duration::from_millis(ms).min(MAX_DEADLINE))
}

fn length<W: Work>(request: &Request) -> Result<usize, Refusal> {
    match request.body().size_hint().exact() {
        None => Err(Refusal::new(StatusCode::LENGTH_REQUIRED, "a request needs a Content-Length")),
        Some(bytes) if bytes > W::MAX_REQUEST_BYTES as u64 => {
            let reason = format!("a request has at most {} bytes", W::MAX_REQUEST_BYTES);
            Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, reason))
        }
        Some(bytes) => Ok(bytes as usize),
    }
}

async fn read_jobs<W: Work>(request: Request) -> Result<Vec<W>, Refusal> {
    let malformed = |reason| Refusal::new(StatusCode::BAD_REQUEST, reason);
    let body = request.into_body().collect().await;
    let body = body.map_err(|_| malformed("the body is cut short".into()))?;
    W::parse_list(&body.to_bytes()).map_err(malformed)
}
