//! Makes the bodies of scrapes, in buffers that serve one after another.

use bytes::Bytes;
use flate2::{Compress, Compression, FlushCompress, Status};

use super::Format;
use super::lines::Lines;
use crate::export::Observation;

/// The widest that deflate has.
const WINDOW_BITS: u8 = 15;

pub struct Bodies {
    lines: [Lines; 2],
    /// The last text and the last gzip, whose buffers are free again once they are sent.
    last: [Bytes; 2],
    compressor: Option<Compress>,
}

impl Default for Bodies {
    fn default() -> Self {
        Self {
            lines: [Format::Classic, Format::OpenMetrics].map(Lines::new),
            last: Default::default(),
            compressor: None,
        }
    }
}

impl Bodies {
    pub fn make(&mut self, observation: &Observation, format: Format, is_gzip: bool) -> Bytes {
        let mut text = reclaim(&mut self.last[0]);
        self.lines[format as usize].write(observation, &mut text);
        self.last[0] = text.into();
        if is_gzip {
            let mut packed = reclaim(&mut self.last[1]);
            let compressor =
                self.compressor.get_or_insert_with(|| Compress::new_gzip(Compression::fast(), WINDOW_BITS));
            compressor.reset();
            let text = &self.last[0];
            loop {
                packed.reserve(text.len() / 8 + 64);
                let rest = &text[compressor.total_in() as usize..];
                if compressor
                    .compress_vec(rest, &mut packed, FlushCompress::Finish)
                    .expect("any bytes can be packed")
                    == Status::StreamEnd
                {
                    break;
                }
            }
            self.last[1] = packed.into();
        }
        self.last[usize::from(is_gzip)].clone()
    }
}

/// An empty buffer: the same, unless a slow client still reads it.
fn reclaim(last: &mut Bytes) -> Vec<u8> {
    let length = last.len();
    let mut buffer = std::mem::take(last)
        .try_into_mut()
        .map_or_else(|_| Vec::with_capacity(length + length / 16), Vec::from);
    buffer.clear();
    buffer
}
