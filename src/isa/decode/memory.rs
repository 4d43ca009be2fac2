//! SMEM, DS, MUBUF, MTBUF, FLAT, GLOBAL, SCRATCH, MIMG and EXP.

use super::{DecodeProblem, Decoder, FIRST_VGPR, LITERAL};
use crate::isa::table::OperandKind;
use crate::isa::{
    BufferFields, CachePolicy, Encoding, ExportFields, ExportTarget, Fields, Flat, ImageDim, ImageFields, Lds,
    Location, Opcode, Operand, Sgpr, SmemFields, Traits, ValueType, Vgpr,
};

const NULL: u32 = Sgpr::NULL.0 as u32;
/// As a scratch access's scalar address: there is neither a scalar nor a vector address.
const NO_ADDRESS: u32 = 127;

impl Decoder<'_> {
    fn signed_field(&self, first: u32, width: u32) -> i32 {
        (self.field(first, width) << (32 - width)) as i32 >> (32 - width)
    }

    /// Adds the data source with operand code `out`, and the destination with operand code `back`.
    fn data(&mut self, out: u32, back: u32, glc: bool) -> Result<(), DecodeProblem> {
        let row = self.opcode.row();
        if let [slot] = *row.sources {
            self.out.sources.push(self.operand(out, slot)?);
        }
        if let [slot] = *row.destinations
            && (glc || !self.opcode.has(Traits::ATOMIC))
        {
            self.out.destinations.push(self.operand(back, slot)?);
        }
        Ok(())
    }

    fn vector_data(&self, first: u32, words: u8) -> Result<Operand, DecodeProblem> {
        Ok(Operand::new(Location::Vector(self.vgprs(first, words)?), ValueType::Int32, words))
    }

    pub(super) fn scalar_memory(&mut self) -> Result<(), DecodeProblem> {
        let cache = CachePolicy { glc: self.flag(16), slc: false, dlc: self.flag(14) };
        let data = self.field(6, 7);
        self.data(data, data, cache.glc)?;
        if self.opcode.has(Traits::NO_ADDRESS) {
            return Ok(());
        }
        if matches!(self.opcode, Opcode::SAtcProbe | Opcode::SAtcProbeBuffer) {
            self.out.sources.push(Operand::new(Location::Literal(data), ValueType::Int32, 1));
        }
        let base = if self.opcode.has(Traits::DESCRIPTOR) { OperandKind::X4 } else { OperandKind::X2 };
        let offset_register = self.field(57, 7);
        self.out.fields = Fields::ScalarMemory(SmemFields {
            base: self.operand(2 * self.field(0, 6), base)?,
            offset: self.signed_field(32, 21),
            offset_register: (offset_register != NULL).then_some(Sgpr(offset_register as u8)),
            cache,
        });
        Ok(())
    }

    pub(super) fn lds(&mut self) -> Result<(), DecodeProblem> {
        let row = self.opcode.row();
        if let [slot] = *row.destinations {
            self.out.destinations.push(self.vector_operand(56, slot)?);
        }
        for (first, &slot) in [40, 48].into_iter().zip(row.sources) {
            self.out.sources.push(self.vector_operand(first, slot)?);
        }
        self.out.fields = Fields::Lds(Lds {
            address: (!self.opcode.has(Traits::NO_ADDRESS)).then_some(Vgpr(self.field(32, 8) as u8)),
            offset0: self.field(0, 8) as u8,
            offset1: self.field(8, 8) as u8,
            gds: self.flag(17),
        });
        Ok(())
    }

    pub(super) fn buffer(&mut self) -> Result<(), DecodeProblem> {
        if self.opcode.has(Traits::NO_ADDRESS) {
            return Ok(());
        }
        let typed = self.out.encoding == Encoding::Mtbuf;
        let cache = CachePolicy { glc: self.flag(14), slc: self.flag(54), dlc: self.flag(15) };
        let (has_offset, has_index) = (self.flag(12), self.flag(13));
        let (lds, tfe) = (!typed && self.flag(16), self.flag(55));
        let data = self.field(40, 8);
        if !lds {
            self.data(FIRST_VGPR + data, FIRST_VGPR + data, cache.glc)?;
        }
        if tfe && let Some(loaded) = self.out.destinations.first() {
            self.out.destinations[0] = self.vector_data(data, loaded.words + 1)?;
        }
        if self.field(56, 8) == LITERAL {
            return Err(self.reserved("operand code"));
        }
        let address = self.vgprs(self.field(32, 8), u8::from(has_index) + u8::from(has_offset))?;
        self.out.fields = Fields::Buffer(BufferFields {
            descriptor: self.sgprs(4 * self.field(48, 5), 4)?,
            scalar_offset: self.operand(self.field(56, 8), OperandKind::I32)?,
            index: has_index.then_some(address),
            vector_offset: has_offset.then_some(address.plus(has_index.into())),
            offset: self.field(0, 12),
            format: typed.then_some(self.field(19, 7) as u8),
            cache,
            lds,
            tfe,
        });
        Ok(())
    }

    pub(super) fn flat(&mut self) -> Result<(), DecodeProblem> {
        let cache = CachePolicy { glc: self.flag(16), slc: self.flag(17), dlc: self.flag(12) };
        let lds = self.flag(13);
        if !lds {
            self.data(FIRST_VGPR + self.field(40, 8), FIRST_VGPR + self.field(56, 8), cache.glc)?;
        }
        let scalar = self.field(48, 7);
        let (scalar_slot, vector_slot) = match (self.out.encoding, scalar) {
            (Encoding::Scratch, NULL) => (None, Some(OperandKind::X1)),
            (Encoding::Scratch, NO_ADDRESS) => (None, None),
            (Encoding::Scratch, _) => (Some(OperandKind::X1), None),
            (Encoding::Flat, _) | (_, NULL) => (None, Some(OperandKind::X2)),
            _ => (Some(OperandKind::X2), Some(OperandKind::X1)),
        };
        let vector_slot = vector_slot.filter(|_| !self.opcode.has(Traits::NO_ADDRESS));
        let is_flat = self.out.encoding == Encoding::Flat;
        self.out.fields = Fields::Flat(Flat {
            vector_address: vector_slot.map(|slot| self.vector_operand(32, slot)).transpose()?,
            scalar_address: scalar_slot.map(|slot| self.operand(scalar, slot)).transpose()?,
            offset: if is_flat { self.field(0, 12) as i32 } else { self.signed_field(0, 12) },
            cache,
            lds,
        });
        Ok(())
    }

    pub(super) fn image(&mut self) -> Result<(), DecodeProblem> {
        use ImageDim::*;
        let opcode = self.opcode;
        let r128 = self.flag(15);
        let sampler = opcode.has(Traits::SAMPLER).then(|| self.sgprs(4 * self.field(53, 5), 4)).transpose()?;
        let mut image = ImageFields {
            address: Default::default(),
            non_sequential: self.words.len() > 2,
            resource: self.sgprs(4 * self.field(48, 5), if r128 { 4 } else { 8 })?,
            sampler,
            dmask: self.field(8, 4) as u8,
            dim: [D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2MsaaArray][self.field(3, 3) as usize],
            unorm: self.flag(12),
            cache: CachePolicy { glc: self.flag(13), slc: self.flag(25), dlc: self.flag(7) },
            r128,
            a16: self.flag(62),
            d16: self.flag(63),
            tfe: self.flag(16),
            lwe: self.flag(17),
        };
        let count = address_words(opcode, &image);
        if image.non_sequential {
            let listed = self.words[2..].iter().flat_map(|word| word.to_le_bytes());
            image.address.extend([self.field(32, 8) as u8].into_iter().chain(listed).take(count.into()).map(Vgpr));
            if image.address.len() < count.into() {
                return Err(self.reserved("address length"));
            }
        } else {
            let first = self.vgprs(self.field(32, 8), count)?;
            image.address.extend((0..count).map(|word| first.plus(word)));
        }
        self.image_data(&image)?;
        self.out.fields = Fields::Image(image);
        Ok(())
    }

    fn image_data(&mut self, image: &ImageFields) -> Result<(), DecodeProblem> {
        let opcode = self.opcode;
        let always_four = opcode.has(Traits::GATHER) || opcode.has(Traits::RAY);
        let channels = if always_four { 4 } else { image.dmask.count_ones().max(1) as u8 };
        let words = if image.d16 { channels.div_ceil(2) } else { channels };
        let first = self.field(40, 8);
        let data = self.vector_data(first, words + u8::from(image.tfe))?;
        if opcode.has(Traits::STORES) || opcode.has(Traits::ATOMIC) {
            self.out.sources.push(data);
        } else {
            self.out.destinations.push(data);
        }
        if opcode.has(Traits::ATOMIC) && image.cache.glc {
            let compares = matches!(opcode, Opcode::ImageAtomicCmpswap | Opcode::ImageAtomicFcmpswap);
            self.out.destinations.push(if compares { self.vector_data(first, words.div_ceil(2))? } else { data });
        }
        Ok(())
    }

    pub(super) fn export(&mut self) -> Result<(), DecodeProblem> {
        let target = match self.field(4, 6) as u8 {
            number @ 0..=7 => ExportTarget::Colour(number),
            8 => ExportTarget::Depth,
            9 => ExportTarget::Null,
            number @ 12..=16 => ExportTarget::Position(number - 12),
            20 => ExportTarget::Primitive,
            number @ 32.. => ExportTarget::Parameter(number - 32),
            _ => return Err(self.reserved("target")),
        };
        for first in [32, 40, 48, 56] {
            self.out.sources.push(self.vector_operand(first, OperandKind::X1)?);
        }
        self.out.fields = Fields::Export(ExportFields {
            target,
            enabled: self.field(0, 4) as u8,
            compressed: self.flag(10),
            done: self.flag(11),
            valid_mask: self.flag(12),
        });
        Ok(())
    }
}

/// How many address registers an image instruction reads.
fn address_words(opcode: Opcode, image: &ImageFields) -> u8 {
    let count = |wanted| u8::from(opcode.has(wanted));
    if opcode.has(Traits::RAY) {
        return if image.a16 { 8 } else { 11 } + u8::from(opcode == Opcode::ImageBvh64IntersectRay);
    }
    let coordinates = if opcode.has(Traits::NO_ADDRESS) { 0 } else { image.dim.coordinates() } + count(Traits::LEVEL);
    let gradients = if opcode.has(Traits::G16) { image.dim.gradients().div_ceil(2) } else { image.dim.gradients() };
    count(Traits::TEXEL_OFFSET)
        + count(Traits::BIAS)
        + count(Traits::COMPARE)
        + count(Traits::GRADIENT) * 2 * gradients
        + if image.a16 { coordinates.div_ceil(2) } else { coordinates }
}
