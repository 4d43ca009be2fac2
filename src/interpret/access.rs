//! Loads, stores and atomics on buffers, global memory, LDS and scratch, with each one's bounds rule.

use smallvec::SmallVec;

use super::atomic::updated;
use super::execute::{Execution, LaneValues, NOTHING};
use super::{AccessKind, MemoryAccess, Space, TexelPosition};
use crate::capture::Address;
use crate::isa::micro::{AccessWidth, Aperture, AtomicOp, BufferAddress, MemoryOperand, Value};
use crate::pm4::{Bounds, BufferDescriptor, Format, Select};
use crate::refusal::Refusal;

pub(super) type LoadedWords = SmallVec<[u32; 4]>;

/// At most 16 bytes of one memory, as one lane reaches them.
#[derive(Clone, Copy)]
pub(super) struct LaneBytes {
    pub space: Space,
    pub lane: Option<usize>,
    pub address: u64,
    pub bytes: u32,
    pub in_range: bool,
    pub texel: Option<TexelPosition>,
}

/// Returns the address of a buffer access, and whether it is in range.
fn in_buffer(buffer: &BufferDescriptor, index: u32, offset: u32, scalar_offset: u32, bytes: u32) -> (Address, bool) {
    let [index, offset, scalar_offset, bytes, stride, records, group] =
        [index, offset, scalar_offset, bytes, buffer.stride, buffer.records, buffer.index_stride].map(u64::from);
    let within = scalar_offset
        + match buffer.swizzled {
            true => (index / group * stride + offset / 4 * 4) * group + index % group * 4 + offset % 4,
            false => index * stride + offset,
        };
    let in_range = match buffer.bounds {
        Bounds::Index => index < records,
        Bounds::Unchecked => records != 0,
        Bounds::Raw if !buffer.swizzled || stride == 0 => within + bytes <= records,
        Bounds::Raw | Bounds::IndexAndOffset => index < records && offset < stride,
    };
    (buffer.base + within, in_range)
}

fn join(words: &[u32]) -> u64 {
    words.iter().rfold(0, |bits, &word| bits << 32 | u64::from(word))
}

impl Execution<'_, '_> {
    /// Locates the `bytes` bytes that start `skipped` bytes into an access.
    fn locate(&self, place: &MemoryOperand, lane: usize, skipped: u32, bytes: u32) -> LaneBytes {
        let word = |value| self.word(value, lane);
        let guest = |(address, in_range): (Address, bool)| (Space::Guest, address.get(), in_range);
        let local = |space, offset: u32, size: u32| {
            let offset = u64::from(offset.wrapping_add(skipped));
            (space, offset, offset + u64::from(bytes) <= size.into())
        };
        let (space, address, in_range) = match *place {
            MemoryOperand::Scalar { base, offset } => {
                let address = join(&base.map(word)).wrapping_add_signed((word(offset) as i32).into()) & !3;
                guest((Address::new(address) + skipped.into(), true))
            }
            MemoryOperand::ScalarBuffer { descriptor, offset } => {
                let buffer = BufferDescriptor::decode(descriptor.map(word));
                let offset = u64::from(word(offset) & !3) + u64::from(skipped);
                guest((buffer.base + offset, offset < u64::from(buffer.records) * u64::from(buffer.stride.max(1))))
            }
            MemoryOperand::Buffer(BufferAddress { descriptor, index, offset, scalar_offset }) => {
                let buffer = BufferDescriptor::decode(descriptor.map(word));
                let index = index.map_or(0, word).wrapping_add(if buffer.add_lane { lane as u32 } else { 0 });
                guest(in_buffer(&buffer, index, word(offset).wrapping_add(skipped), word(scalar_offset), bytes))
            }
            MemoryOperand::Global([low, high])
                if let Some(aperture) = Aperture::ALL.into_iter().find(|it| it.high_word() == word(high)) =>
            {
                return self.locate(&aperture.operand(low), lane, skipped, bytes);
            }
            MemoryOperand::Global(address) => guest((Address::new(join(&address.map(word))) + skipped.into(), true)),
            MemoryOperand::Scratch(offset) => local(Space::Scratch, word(offset), self.environment.scratch_bytes),
            MemoryOperand::Lds(offset) => local(Space::Lds, word(offset), self.environment.lds_bytes),
        };
        LaneBytes { space, lane: (!place.is_scalar()).then_some(lane), address, bytes, in_range, texel: None }
    }

    fn scratch_offset(location: &LaneBytes) -> u64 {
        (location.lane.unwrap_or(0) as u64) << 32 | location.address
    }

    /// Reads the bytes and pads them with zeros. An access that is out of range reads only zeros.
    pub fn read(&mut self, location: &LaneBytes) -> Result<[u8; 16], Refusal> {
        let mut bytes = [0; 16];
        let into = &mut bytes[..location.bytes as usize];
        match location.space {
            _ if !location.in_range => {}
            Space::Guest => self.memory.read(self.written, Address::new(location.address), into)?,
            Space::Lds => self.lds.read(location.address, into),
            Space::Scratch => self.wave.scratch.read(Self::scratch_offset(location), into),
        }
        Ok(bytes)
    }

    pub fn write(&mut self, location: &LaneBytes, bytes: &[u8]) -> Result<(), Refusal> {
        let bytes = &bytes[..location.bytes as usize];
        match location.space {
            _ if !location.in_range => {}
            Space::Guest => self.memory.write(self.written, Address::new(location.address), bytes)?,
            Space::Lds => self.lds.write(location.address, bytes),
            Space::Scratch => self.wave.scratch.write(Self::scratch_offset(location), bytes),
        }
        Ok(())
    }

    /// Adds to the trace. The words of one access stay one entry while they follow each other.
    pub fn record(&mut self, kind: AccessKind, location: &LaneBytes, value: &[u32]) {
        let LaneBytes { space, address, bytes, in_range, texel, .. } = *location;
        let lane = location.lane.map(|lane| lane as u8);
        match self.step.accesses.last_mut() {
            Some(last)
                if (last.kind, last.lane, last.in_range, texel) == (kind, lane, in_range, None)
                    && last.address + u64::from(last.bytes) == address =>
            {
                last.bytes += bytes;
                last.value.extend_from_slice(value);
            }
            _ => self.step.accesses.push(MemoryAccess {
                kind,
                space,
                lane,
                address,
                bytes,
                in_range,
                value: value.into(),
                texel,
            }),
        }
    }

    /// Calls `access` in each active lane, or once if the place is scalar, to fill that lane's `width` words.
    pub fn each_lane(
        &mut self,
        scalar: bool,
        width: usize,
        mut access: impl FnMut(&mut Self, usize, &mut [u32]) -> Result<(), Refusal>,
    ) -> Result<LaneValues, Refusal> {
        let mut words = vec![0; width * if scalar { 1 } else { self.wave.lanes() }];
        if scalar {
            access(self, 0, &mut words)?;
        } else {
            for lane in self.wave.active_lanes() {
                access(self, lane, &mut words[lane * width..][..width])?;
            }
        }
        Ok(if width == 0 { NOTHING } else { LaneValues::Words { width, words } })
    }

    /// Each word of a wider access is in or out of range by itself.
    pub fn load(&mut self, place: &MemoryOperand, unit: AccessWidth) -> Result<LaneValues, Refusal> {
        self.each_lane(place.is_scalar(), unit.words(), |this, lane, words| {
            for (n, word) in (0..).zip(words) {
                let location = this.locate(place, lane, 4 * n, unit.bytes().min(4));
                *word = u128::from_le_bytes(this.read(&location)?) as u32;
                this.record(AccessKind::Load, &location, &[*word]);
            }
            Ok(())
        })
    }

    pub fn store(&mut self, place: &MemoryOperand, unit: AccessWidth, data: &[Value]) -> Result<LaneValues, Refusal> {
        self.each_lane(place.is_scalar(), 0, |this, lane, _| {
            for (n, &value) in (0..).zip(data) {
                let location = this.locate(place, lane, 4 * n, unit.bytes().min(4));
                let word = this.word(value, lane) & u32::MAX >> (32 - 8 * location.bytes);
                this.write(&location, &word.to_le_bytes())?;
                this.record(AccessKind::Store, &location, &[word]);
            }
            Ok(())
        })
    }

    /// The format and DST_SEL of a formatted access. Without a valid format, nothing is accessed.
    fn element_layout(&self, address: &BufferAddress, code: Option<u8>) -> Option<(Format, [Select; 4])> {
        let buffer = BufferDescriptor::decode(self.uniform(address.descriptor));
        match code {
            Some(code) => Some((Format::from_code(code.into())?, Select::IDENTITY)),
            None => Some((buffer.format?, buffer.select)),
        }
    }

    pub fn load_formatted(&mut self, address: &BufferAddress, code: Option<u8>) -> Result<LaneValues, Refusal> {
        let Some((format, select)) = self.element_layout(address, code) else { return Ok(NOTHING) };
        self.each_lane(false, 4, |this, lane, words| {
            let location = this.locate(&MemoryOperand::Buffer(*address), lane, 0, format.bytes());
            let channels = format.decode(&this.read(&location)?);
            words.copy_from_slice(&select.map(|select| select.pick(channels, format.one())));
            this.record(AccessKind::Load, &location, &channels[..format.channel_count()]);
            Ok(())
        })
    }

    pub fn store_formatted(
        &mut self,
        address: &BufferAddress,
        code: Option<u8>,
        data: &[Value],
    ) -> Result<LaneValues, Refusal> {
        let Some((format, select)) = self.element_layout(address, code) else { return Ok(NOTHING) };
        self.each_lane(false, 0, |this, lane, _| {
            let location = this.locate(&MemoryOperand::Buffer(*address), lane, 0, format.bytes());
            this.store_element(&location, format, select, data)
        })
    }

    /// Applies DST_SEL backwards and encodes.
    pub fn store_element(
        &mut self,
        location: &LaneBytes,
        format: Format,
        select: [Select; 4],
        data: &[Value],
    ) -> Result<(), Refusal> {
        let word = |component: Option<usize>| {
            component.and_then(|n| data.get(n)).map_or(0, |&value| self.word(value, location.lane.unwrap_or(0)))
        };
        let channels = Select::stored_components(select).map(word);
        self.write(location, &format.encode(channels))?;
        self.record(AccessKind::Store, location, &channels[..format.channel_count()]);
        Ok(())
    }

    pub fn atomic(
        &mut self,
        place: &MemoryOperand,
        op: AtomicOp,
        data: &[Value],
        compare: &[Value],
    ) -> Result<LaneValues, Refusal> {
        self.each_lane(place.is_scalar(), data.len(), |this, lane, words| {
            let location = this.locate(place, lane, 0, 4 * data.len() as u32);
            words.copy_from_slice(&this.update(&location, op, data, compare)?[..data.len()]);
            Ok(())
        })
    }

    /// Carries out an atomic, and gives the old words.
    pub fn update(
        &mut self,
        location: &LaneBytes,
        op: AtomicOp,
        data: &[Value],
        compare: &[Value],
    ) -> Result<[u32; 2], Refusal> {
        let split = |bits: u64| [bits as u32, (bits >> 32) as u32];
        let [new, expected] = [data, compare].map(|values| {
            join(&values.iter().map(|&value| self.word(value, location.lane.unwrap_or(0))).collect::<LoadedWords>())
        });
        let old = u128::from_le_bytes(self.read(location)?) as u64;
        let new = updated(op, data.len() == 2, old, new, expected);
        self.write(location, &new.to_le_bytes())?;
        self.record(AccessKind::Atomic, location, &split(new)[..data.len()]);
        Ok(split(old))
    }
}
