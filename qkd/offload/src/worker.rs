//! A member of the NATS queue group that decodes.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use archistar_ldpc::Job;
use archistar_offload_client::api::MAX_DEADLINE;
use archistar_service::shutdown_signal;
use async_nats::{Client, Message};
use futures::StreamExt;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use tracing::{info, warn};

use crate::config::Config;
use crate::metrics::Metrics;
use crate::nats::{self, Order, Reply};
use crate::port::{self, Response};
use crate::work::Work;

const QUEUE_GROUP: &str = "workers";
/// NATS deals jobs out at random. A worker turns down more than this, so they find an idle one.
const JOBS_PER_THREAD: usize = 8;

type Answer = <Job as Work>::Answer;

struct Worker {
    client: Client,
    metrics: Metrics,
    jobs: TaskTracker,
    threads: usize,
}

/// Works until SIGTERM or SIGINT, and then finishes what it has been sent.
pub async fn run(config: Config) -> anyhow::Result<()> {
    let nats = config.nats.as_ref().context("a worker needs a NATS server; give --nats URL")?;
    let (client, threads) = (nats::connect(nats).await?, config.threads());
    let mut orders = client.queue_subscribe(nats::subject::<Job>(), QUEUE_GROUP.into()).await?;
    client.flush().await?;
    let (metrics, jobs) = (Metrics::new(), TaskTracker::new());
    let worker = Arc::new(Worker { client, metrics, jobs, threads });
    let pages = Arc::clone(&worker);
    port::open_admin(config.admin, move |path: &str| pages.page(path)).await?;
    info!(threads, "working");

    let mut stop = pin!(shutdown_signal());
    loop {
        tokio::select! {
            order = orders.next() => worker.take(order.context("NATS ended the subscription")?).await,
            signal = &mut stop => break signal?,
        }
    }
    info!("draining");
    worker.jobs.close();
    let drain = async {
        orders.drain().await?;
        while let Some(order) = orders.next().await {
            worker.take(order).await;
        }
        worker.jobs.wait().await;
        anyhow::Ok(worker.client.flush().await?)
    };
    // Without NATS no answer would arrive.
    if nats::trouble(&worker.client).is_some() {
        return Ok(());
    }
    timeout(MAX_DEADLINE, drain).await.context("stopping with jobs unfinished")?
}

impl Worker {
    async fn take(self: &Arc<Self>, message: Message) {
        if self.jobs.len() >= JOBS_PER_THREAD * self.threads {
            return self.reply(message, Reply::Busy).await;
        }
        let (worker, arrival) = (Arc::clone(self), Instant::now());
        self.jobs.spawn(async move {
            let payload = message.payload.clone();
            let answer = spawn_blocking(move || work(&payload, arrival)).await;
            // Every other worker would fail on the job too, so a panic is an answer.
            if let Some(answer) = answer.unwrap_or_else(|panic| Some(Err(panic.to_string()))) {
                worker.metrics.frames.inc_by(answer.is_ok().into());
                worker.reply(message, Reply::Done(answer)).await;
            }
        });
    }

    async fn reply(&self, message: Message, reply: Reply<Answer>) {
        let send = async {
            let inbox = message.reply.context("the order names no inbox")?;
            anyhow::Ok(self.client.publish(inbox, postcard::to_stdvec(&reply)?.into()).await?)
        };
        if let Err(error) = send.await {
            warn!("cannot reply: {error:#}");
        }
    }

    fn page(&self, path: &str) -> Response {
        let (jobs, running) = (self.jobs.len(), self.jobs.len().min(self.threads));
        self.metrics.waiting_jobs.set(jobs.saturating_sub(running) as i64);
        self.metrics.running_jobs.set(running as i64);
        let draining = self.jobs.is_closed().then_some("draining");
        self.metrics.page(path, draining.or(nats::trouble(&self.client)))
    }
}

/// The answer to an order, unless nobody waits for it any more.
fn work(order: &[u8], arrival: Instant) -> Option<Result<Answer, String>> {
    match postcard::from_bytes::<Order<Job>>(order) {
        Ok(Order { patience_ms, job }) => {
            (arrival.elapsed() < Duration::from_millis(patience_ms.into())).then(|| job.run())
        }
        Err(error) => Some(Err(format!("a malformed order: {error}"))),
    }
}
