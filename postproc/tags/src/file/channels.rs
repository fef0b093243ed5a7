//! Which channel of a tagger is which detector.

use std::str::FromStr;

use super::{Click, Event};
use crate::{DETECTORS, Tag};

/// The channels of the detectors H, V, D and A. As text: `1,2,3,4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChannelMap([u16; DETECTORS]);

impl ChannelMap {
    /// The map of a recording for which none is given.
    pub const STRAIGHT: Self = Self([1, 2, 3, 4]);

    /// The channels of H, V, D and A.
    pub fn channels(self) -> [u16; DETECTORS] {
        self.0
    }

    fn detectors(self, click: Click) -> u8 {
        let mask = |channel: u16| (0..DETECTORS).map(move |i| u8::from(self.0[i] == channel) << i);
        match click {
            Click::Single(channel) => mask(channel).sum(),
            Click::Double(bits) => {
                (1..=4).filter(|c| bits >> (c - 1) & 1 == 1).flat_map(mask).sum()
            }
        }
    }
}

impl TryFrom<[u16; DETECTORS]> for ChannelMap {
    type Error = String;

    fn try_from(channels: [u16; DETECTORS]) -> Result<Self, String> {
        match (1..DETECTORS).find(|&i| channels[..i].contains(&channels[i])) {
            Some(i) => {
                Err(format!("channel {} stands twice; each detector has its own", channels[i]))
            }
            None => Ok(Self(channels)),
        }
    }
}

impl FromStr for ChannelMap {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Option<Vec<u16>> = text.split(',').map(|n| n.trim().parse().ok()).collect();
        let channels = numbers.and_then(|numbers| <[u16; DETECTORS]>::try_from(numbers).ok());
        let advice = || format!("{text:?} is no channel map; list H, V, D and A, as in 1,2,3,4");
        channels.ok_or_else(advice)?.try_into()
    }
}

pub(super) fn tags(events: &[Event], map: Option<ChannelMap>) -> Result<Vec<Tag>, String> {
    let mut tags = Vec::with_capacity(events.len());
    for &Event { time_ps, click } in events {
        match (map.unwrap_or(ChannelMap::STRAIGHT).detectors(click), click) {
            (0, Click::Single(channel)) if map.is_none() => {
                return Err(format!(
                    "channel {channel} is not one of 1 to 4; \
                     name the channels of H, V, D and A, as in --channels 0,1,2,3"
                ));
            }
            (0, _) => {}
            (detectors, _) => tags.push(Tag { time_ps, detectors }),
        }
    }
    Ok(tags)
}
