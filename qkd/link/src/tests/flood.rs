//! A peer that sends more than the protocol ever has in flight.

use std::sync::Arc;

use archistar_encryptor::frame;
use archistar_keystore::End;
use archistar_protocol::MAX_MESSAGE_BYTES;

use super::rig::Rig;
use crate::distiller::Message as Distillation;
use crate::fuzzing::Listener;
use crate::session::{Message, SourceMessage};

#[tokio::test(flavor = "multi_thread")]
async fn a_session_holds_only_so_many_bytes_for_its_distiller() {
    let rig = Rig::start(Rig::settings()).await;
    let listener = Listener::new(Arc::clone(&rig.ends[End::Bob])).unwrap();
    let (largest, mut bytes) = (Distillation::Protocol(vec![0; MAX_MESSAGE_BYTES].into()), vec![]);
    frame::write(&mut bytes, &Message::Source(SourceMessage::Distiller(largest))).await.unwrap();
    listener.hear(&bytes.repeat(12)).await.unwrap();
    let refusal = listener.hear(&bytes.repeat(13)).await.unwrap_err();
    assert_eq!(refusal.to_string(), "the peer sends too much");
}
