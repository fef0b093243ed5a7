//! A node's status as Prometheus metrics.

use std::fmt;

use archistar_ipsec::Status as Tunnel;
use archistar_link::{Direction, Status as Link};
use archistar_offload_client::{ServerStatus as Server, Status as Offload};
use archistar_tls::Expiry;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use crate::Status;

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A name, its help, and how to read it.
type Metric<T> = (&'static str, &'static str, MetricType, fn(&T) -> f64);

const PER_LINK: [Metric<Link>; 10] = [
    ("up", "Whether the ends are connected", MetricType::Gauge, |link| link.up.into()),
    ("has_key", "Whether it has key to carry data", MetricType::Gauge, |link| link.has_key.into()),
    ("alarm", "Whether it looks attacked", MetricType::Gauge, |link| link.alarm.is_some().into()),
    ("locked", "Whether the taggers' clocks match", MetricType::Gauge, |link| link.locked.into()),
    ("qber", "The last error rate", MetricType::Gauge, |link| link.qber.unwrap_or(f64::NAN)),
    ("key_rate", "Secret bits per second of tags", MetricType::Gauge, |link| link.key_rate_bps),
    ("blocks", "Blocks that gave key", MetricType::Counter, |link| link.blocks as f64),
    ("aborts", "Blocks that gave none", MetricType::Counter, |link| link.aborts as f64),
    ("distilled_bits", "Key made", MetricType::Counter, |link| link.distilled_bits as f64),
    ("discarded_bits", "Key dropped", MetricType::Counter, |link| link.discarded_bits as f64),
];

const PER_DIRECTION: [Metric<Direction>; 4] = [
    ("stock_bits", "Key in store", MetricType::Gauge, |key| key.stock_bits as f64),
    ("pad_bits", "Key spent as one-time pad", MetricType::Counter, |key| key.pad_bits as f64),
    ("rekeying_bits", "Key spent on ciphers", MetricType::Counter, |key| key.rekeying_bits as f64),
    ("authentication_bits", "Key spent on making key", MetricType::Counter, |key| {
        key.authentication_bits as f64
    }),
];

const PER_TUNNEL: [Metric<Tunnel>; 4] = [
    ("up", "Whether it has an SA", MetricType::Gauge, |tunnel| tunnel.key_age_s.is_some().into()),
    ("key_age_seconds", "The age of its oldest SA", MetricType::Gauge, |tunnel| {
        tunnel.key_age_s.map_or(f64::NAN, |age_s| age_s as f64)
    }),
    ("rotations", "SAs made with a new key", MetricType::Counter, |it| it.rotations as f64),
    ("failures", "Attempts that made none", MetricType::Counter, |it| it.failures as f64),
];

const OFFLOAD: [Metric<Offload>; 4] = [
    ("offloaded_frames", "Frames decoded by servers", MetricType::Counter, |it| {
        it.offloaded_frames as f64
    }),
    ("local_frames", "Frames decoded here", MetricType::Counter, |it| it.local_frames as f64),
    ("offloaded_blocks", "Blocks amplified on shares", MetricType::Counter, |it| {
        it.offloaded_blocks as f64
    }),
    ("local_blocks", "Blocks amplified here", MetricType::Counter, |it| it.local_blocks as f64),
];

const PER_SERVER: [Metric<Server>; 4] = [
    ("benched", "Whether it gets no work", MetricType::Gauge, |it| it.benched.is_some().into()),
    ("frames", "Its answers that were taken", MetricType::Counter, |it| it.frames as f64),
    ("lies", "Benchings for a false answer", MetricType::Counter, |it| it.lies as f64),
    ("failures", "Benchings for no answer", MetricType::Counter, |it| it.failures as f64),
];

const PER_CERTIFICATE: [Metric<Expiry>; 1] =
    [("expiry_timestamp_seconds", "When it runs out", MetricType::Gauge, |it| it.expires_s as f64)];

pub(crate) fn encode(status: Status) -> String {
    let (mut registry, mut page) = (Registry::with_prefix("archistar"), String::new());
    registry.register_collector(Box::new(status));
    text::encode(&mut page, &registry).expect("writing to a string cannot fail");
    page
}

impl Collector for Status {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let links = self.links.iter().map(|link| (vec![("peer", &*link.peer)], link));
        let directions = self.links.iter().flat_map(|link| {
            let labels = |direction| vec![("peer", &*link.peer), ("direction", direction)];
            [(labels("send"), &link.send), (labels("receive"), &link.receive)]
        });
        encode_all(&mut encoder, "link", &PER_LINK, &links.collect::<Vec<_>>())?;
        encode_all(&mut encoder, "link", &PER_DIRECTION, &directions.collect::<Vec<_>>())?;
        let tunnels = self.ipsec.iter().map(|tunnel| (vec![("peer", &*tunnel.peer)], tunnel));
        encode_all(&mut encoder, "ipsec", &PER_TUNNEL, &tunnels.collect::<Vec<_>>())?;
        if let Some(offload) = &self.offload {
            encode_all(&mut encoder, "offload", &OFFLOAD, &[(Vec::new(), offload)])?;
            let servers = offload.servers.iter().map(|it| (vec![("server", &*it.name)], it));
            encode_all(&mut encoder, "offload_server", &PER_SERVER, &servers.collect::<Vec<_>>())?;
        }
        let files = self.certificates.iter();
        let files =
            files.filter_map(|expiry| Some((vec![("file", expiry.file.to_str()?)], expiry)));
        encode_all(&mut encoder, "certificate", &PER_CERTIFICATE, &files.collect::<Vec<_>>())
    }
}

fn encode_all<T>(
    encoder: &mut DescriptorEncoder,
    subject_name: &str,
    metrics: &[Metric<T>],
    subjects: &[(Vec<(&str, &str)>, &T)],
) -> fmt::Result {
    for &(name, help, kind, read) in metrics {
        let name = format!("{subject_name}_{name}");
        let mut family = encoder.encode_descriptor(&name, help, None, kind)?;
        for (labels, subject) in subjects {
            if labels.is_empty() {
                encode_sample(&mut family, kind, read(subject))?;
            } else {
                encode_sample(&mut family.encode_family(labels)?, kind, read(subject))?;
            }
        }
    }
    Ok(())
}

fn encode_sample(encoder: &mut MetricEncoder, kind: MetricType, value: f64) -> fmt::Result {
    match kind {
        MetricType::Counter => encoder.encode_counter::<Vec<(&str, &str)>, _, f64>(&value, None),
        _ => encoder.encode_gauge(&value),
    }
}
