//! Packets that store the chip's counters, read them back as a predicate, or move stream-out offsets.

use super::control::wide;
use super::{Action, CommandMemory, PacketRun, Ran, Walker};
use crate::capture::Address;
use crate::pm4::PacketOpcode as Op;
use crate::pm4::field::{
    VGT_STRMOUT_DRAW_OPAQUE_BUFFER_FILLED_SIZE, VGT_STRMOUT_DRAW_OPAQUE_OFFSET, VGT_STRMOUT_DRAW_OPAQUE_VERTEX_STRIDE,
};
use crate::pm4::register::Bits;
use crate::pm4::state::Streamout;
use crate::refusal::Refusal;

/// The counters that an EVENT_WRITE stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// The samples that passed the depth and stencil tests, for each render backend.
    Occlusion,
    Pipeline,
    /// The primitives that a stream needed room for, and those that it wrote.
    Stream(usize),
}

impl Counter {
    /// Set in an occlusion or stream counter once it is stored.
    pub const VALID: u64 = 1 << 63;
    /// The bytes from one render backend's counter to the next.
    pub const BACKEND_STRIDE: u64 = 16;
}

impl Walker {
    /// Moves each stream-out buffer's offset on by the words that a draw wrote there.
    pub fn add_streamed(&mut self, words: [u32; 4]) {
        for (register, words) in (0..).map(Streamout::offset_register).zip(words).filter(|&(_, words)| words > 0) {
            self.preset(register, self.state().registers.get(register).wrapping_add(words));
        }
    }
}

impl<M: CommandMemory> PacketRun<'_, M> {
    /// EVENT_WRITE and GET_LOD_STATS.
    pub(super) fn statistics(&mut self) -> Ran {
        const ZPASS_DONE: u32 = 0x15;
        const PIPELINESTAT_START: u32 = 0x19;
        const PIPELINESTAT_STOP: u32 = 0x1a;
        const SAMPLE_PIPELINESTAT: u32 = 0x1e;
        const SAMPLE_STREAMOUTSTATS: u32 = 0x20;
        /// Its second and third words choose counters, and are no address.
        const PIXEL_PIPE_STAT_CONTROL: u32 = 0x38;
        const PIXEL_PIPE_STAT_DUMP: u32 = 0x39;
        if self.opcode == Op::GET_LOD_STATS {
            let [bytes, low, high] = self.words()?;
            let stores = bytes != 0 && [low >> 6, high] != [0, 0];
            return Ok(stores.then_some(Action::Skip("LOD statistics are not replayed, so their buffer is unchanged")));
        }
        let event = self.words::<1>()?[0].bits(0, 5);
        if let PIPELINESTAT_START | PIPELINESTAT_STOP = event {
            self.state.statistics_stopped = event == PIPELINESTAT_STOP;
        }
        let &[_, low, high, ..] = self.body else { return Ok(None) };
        let counter = match event {
            PIXEL_PIPE_STAT_CONTROL => return Ok(None),
            ZPASS_DONE | PIXEL_PIPE_STAT_DUMP => Counter::Occlusion,
            SAMPLE_PIPELINESTAT => Counter::Pipeline,
            SAMPLE_STREAMOUTSTATS => Counter::Stream(0),
            stream @ 1..=3 => Counter::Stream(stream as usize),
            _ => return Ok(Some(Action::Skip("the counters of this event type are not replayed"))),
        };
        Ok(Some(Action::StoreCounters { to: Address::from_words(low & !7, high), counter }))
    }

    fn counter(&mut self, address: Address) -> Result<u64, Refusal> {
        Ok(wide(self.memory.words(address)?))
    }

    /// Whether any sample passed between the two halves of an occlusion query.
    pub(super) fn any_sample_passed(&mut self, query: Address) -> Result<bool, Refusal> {
        let mut passed = false;
        for backend in (0..self.render_backends).map(|index| query + u64::from(index) * Counter::BACKEND_STRIDE) {
            let (before, after) = (self.counter(backend)?, self.counter(backend + 8)?);
            passed |= before & after & Counter::VALID != 0 && before != after;
        }
        Ok(passed)
    }

    /// Whether a stream needed more room than it had, between the two halves of its query.
    pub(super) fn stream_overflowed(&mut self, query: Address) -> Result<bool, Refusal> {
        let mut grown =
            |offset| Ok::<_, Refusal>(self.counter(query + 16 + offset)?.wrapping_sub(self.counter(query + offset)?));
        Ok(grown(0)? != grown(8)?)
    }

    pub(super) fn update_streamout(&mut self) -> Ran {
        const FROM_PACKET: u32 = 0;
        const FROM_MEMORY: u32 = 2;
        let [control, to_low, to_high, from_low, from_high] = self.words()?;
        let register = Streamout::offset_register(control.bits(8, 9));
        // The register counts words, and so does the packet. Memory counts bytes if DATA_TYPE says so.
        let (filled, shift) = (self.state.registers.get(register), 2 * control.bits(7, 7));
        match control.bits(1, 2) {
            FROM_PACKET => self.set_unshadowed(register, from_low),
            FROM_MEMORY => {
                let [size] = self.memory.words(Address::from_words(from_low & !3, from_high))?;
                self.set_unshadowed(register, size >> shift);
            }
            _ => {}
        }
        Ok(control.bit(0).then(|| self.write(Address::from_words(to_low & !3, to_high), &[filled << shift])))
    }

    /// The vertices of a draw with USE_OPAQUE: as many as a stream-out buffer was filled with. The stride has the size's unit.
    pub(super) fn opaque_count(&self) -> u32 {
        let field = |field| self.state.registers.field(field);
        let filled = field(VGT_STRMOUT_DRAW_OPAQUE_BUFFER_FILLED_SIZE::SIZE)
            .saturating_sub(field(VGT_STRMOUT_DRAW_OPAQUE_OFFSET::OFFSET));
        filled.checked_div(field(VGT_STRMOUT_DRAW_OPAQUE_VERTEX_STRIDE::VERTEX_STRIDE)).unwrap_or(0)
    }
}
