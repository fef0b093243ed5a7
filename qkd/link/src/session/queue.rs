//! A queue of a session's messages, bounded in their number and in their bytes.
//!
//! A full one refuses, and never waits: the distiller may itself wait for a lease that is further
//! down the same connection.

use std::collections::VecDeque;
use std::sync::Mutex;

use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::{Settings, lock};

/// The protocols keep far fewer messages in flight, so a full queue means a broken peer.
const MAX_MESSAGES: usize = 4096;
/// Pairing has at most 16 MiB of times in flight, or a byte for each of 2^25 + 2^20 events.
const PAIRING_BYTES: usize = 48 << 20;
/// The ends take turns on a block. It has up to four pairs for a bit, at under two bytes each.
const BYTES_PER_BLOCK_BIT: usize = 8;

pub struct Queue<T> {
    sender: Sender<T>,
    /// Of the latest messages, among which are all that wait.
    sizes: Mutex<VecDeque<usize>>,
    max_bytes: usize,
}

impl<T> Queue<T> {
    pub fn new(settings: &Settings) -> (Self, Receiver<T>) {
        let (sender, receiver) = mpsc::channel(MAX_MESSAGES);
        let block_bytes = BYTES_PER_BLOCK_BIT * settings.distillation.block_bits as usize;
        let max_bytes = PAIRING_BYTES + block_bytes;
        (Self { sender, sizes: Mutex::default(), max_bytes }, receiver)
    }

    /// Says whether there was room.
    #[must_use]
    pub fn offer(&self, bytes: usize, message: T) -> bool {
        let mut sizes = lock(&self.sizes);
        let taken = sizes.len() - (MAX_MESSAGES - self.sender.capacity());
        sizes.drain(..taken);
        let is_queued = sizes.iter().sum::<usize>() + bytes <= self.max_bytes
            && self.sender.try_send(message).is_ok();
        sizes.extend(is_queued.then_some(bytes));
        is_queued
    }
}

#[test]
fn only_what_waits_counts() {
    let (queue, mut receiver) = Queue::new(&Settings::default());
    for _ in 0..3 {
        assert!(queue.offer(queue.max_bytes - 10, 'a') && queue.offer(10, 'b'));
        assert!(!queue.offer(1, 'c'));
        assert_eq!(receiver.try_recv(), Ok('a'));
        assert!(!queue.offer(queue.max_bytes - 9, 'd'));
        assert_eq!(receiver.try_recv(), Ok('b'));
    }
    assert_eq!((0..).take_while(|_| queue.offer(0, 'e')).count(), MAX_MESSAGES);
}
