//! Recordings, in a file or in memory, read chunk by chunk.

use std::path::PathBuf;
use std::sync::Arc;

use archistar_tags::file::{ChannelMap, Format, Reader};
use archistar_tags::{DETECTORS, Tag};
use pyo3::prelude::*;

use crate::tags::Tags;
use crate::{array_bytes, value_error};

const CHUNK_TAGS: usize = 1 << 14;

pub type Chunks = Box<dyn Iterator<Item = PyResult<Vec<Tag>>> + Send + Sync>;

#[pyclass(frozen)]
pub struct File {
    path: PathBuf,
    format: Option<Format>,
    channels: Option<ChannelMap>,
}

#[pymethods]
impl File {
    #[new]
    fn new(
        path: PathBuf,
        format: Option<&str>,
        channels: Option<[u16; DETECTORS]>,
    ) -> PyResult<Self> {
        Ok(Self {
            path,
            format: format.map(str::parse).transpose().map_err(value_error)?,
            channels: channels.map(ChannelMap::try_from).transpose().map_err(value_error)?,
        })
    }

    fn open(&self) -> PyResult<OpenFile> {
        Ok(OpenFile(self.chunks()?))
    }
}

impl File {
    fn chunks(&self) -> PyResult<Chunks> {
        let reader = Reader::open(&self.path, self.format).map_err(value_error)?;
        Ok(Box::new(reader.tags(self.channels).map(|tags| tags.map_err(value_error))))
    }
}

#[pyclass]
pub struct OpenFile(Chunks);

#[pymethods]
impl OpenFile {
    /// The memory of the next chunk's times and of its channels.
    fn read(&mut self, py: Python) -> PyResult<Option<(Vec<u8>, Vec<u8>)>> {
        py.detach(|| Ok(self.0.next().transpose()?.map(|tags| times_and_channels(&tags))))
    }
}

fn times_and_channels(tags: &[Tag]) -> (Vec<u8>, Vec<u8>) {
    let clicks = tags.iter().flat_map(|tag| {
        (1..=DETECTORS as u8)
            .filter(|c| tag.detectors >> (c - 1) & 1 == 1)
            .map(|c| (tag.time_ps, c))
    });
    let times = array_bytes(clicks.clone().map(|(time_ps, _)| time_ps.to_ne_bytes()));
    (times, clicks.map(|(_, channel)| channel).collect())
}

/// One end's events, which can be read more than once.
#[derive(FromPyObject)]
pub enum Source {
    File(Py<File>),
    Memory(Tags),
}

impl Source {
    pub fn map(&self) -> ChannelMap {
        match self {
            Self::File(file) => file.get().channels.unwrap_or(ChannelMap::STRAIGHT),
            Self::Memory(_) => ChannelMap::STRAIGHT,
        }
    }

    /// Reads from the start. Ctrl-C takes effect between chunks.
    pub fn chunks(&self) -> PyResult<Chunks> {
        let chunks = match self {
            Self::File(file) => file.get().chunks()?,
            Self::Memory(Tags(tags)) => {
                let tags = Arc::clone(tags);
                Box::new(
                    (0..).map_while(move |i| Some(Ok(tags.chunks(CHUNK_TAGS).nth(i)?.to_vec()))),
                )
            }
        };
        Ok(Box::new(chunks.map(|tags| Python::attach(|py| py.check_signals()).and(tags))))
    }
}
