//! Memory instructions and exports.

use std::fmt;

use super::Printer;
use crate::isa::{
    BufferFields, CachePolicy, Encoding, ExportFields, ExportTarget, Fields, Flat, ImageFields, Lds, Opcode, Operand,
    SmemFields, Traits,
};

impl Printer<'_> {
    pub(super) fn memory(&mut self) {
        match &self.instruction.fields {
            Fields::ScalarMemory(memory) => self.scalar_memory(memory),
            Fields::Buffer(buffer) => self.buffer(buffer),
            Fields::Flat(flat) => self.flat(flat),
            Fields::Lds(lds) => self.lds(lds),
            Fields::Image(image) => self.image(image),
            Fields::Export(export) => self.export(export),
            _ => self.explicit_operands(),
        }
    }

    /// The one data operand of an encoding whose atomics return in the registers that they read.
    fn data(&mut self) {
        let instruction = self.instruction;
        if let Some(data) = instruction.sources.first().or(instruction.destinations.first()) {
            self.next().location(data);
        }
    }

    fn each(&mut self, operands: &[Operand]) {
        for operand in operands {
            self.next().location(operand);
        }
    }

    fn or_off(&mut self, operand: Option<&Operand>) {
        match operand {
            Some(operand) => self.next().location(operand),
            None => self.next().text("off"),
        };
    }

    fn number(&mut self, name: &str, value: impl Into<i64>) -> &mut Self {
        match value.into() {
            0 => self,
            value => self.format(format_args!(" {name}:{value}")),
        }
    }

    fn cache(&mut self, cache: CachePolicy) -> &mut Self {
        self.flag(cache.glc, "glc").flag(cache.slc, "slc").flag(cache.dlc, "dlc")
    }

    fn scalar_memory(&mut self, memory: &SmemFields) {
        self.data();
        self.next().location(&memory.base).next();
        let (sign, size) = (if memory.offset < 0 { "-" } else { "" }, memory.offset.unsigned_abs());
        match memory.offset_register {
            None if size == 0 => self.text("null"),
            None => self.format(format_args!("{sign}{size:#x}")),
            Some(register) if size == 0 => self.sgprs(register, 1),
            Some(register) => self.sgprs(register, 1).format(format_args!(" offset:{sign}{size:#x}")),
        };
        self.cache(memory.cache);
    }

    fn buffer(&mut self, buffer: &BufferFields) {
        self.data();
        let (has_index, has_offset) = (buffer.index.is_some(), buffer.vector_offset.is_some());
        match buffer.index.or(buffer.vector_offset) {
            Some(first) => self.next().vgprs(first, u8::from(has_index) + u8::from(has_offset)),
            None => self.next().text("off"),
        };
        self.next().sgprs(buffer.descriptor, 4).next().location(&buffer.scalar_offset);
        if let Some(format) = buffer.format {
            self.buffer_format(format);
        }
        self.flag(has_index, "idxen").flag(has_offset, "offen").number("offset", buffer.offset);
        self.cache(buffer.cache).flag(buffer.lds, "lds").flag(buffer.tfe, "tfe");
    }

    fn buffer_format(&mut self, format: u8) {
        const NUMBERS: [&str; 7] = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "FLOAT"];
        // Format codes start at 1, and each layout has one code for each of its number formats.
        const LAYOUTS: [(&str, usize, usize); 14] = [
            ("8", 0, 6),
            ("16", 0, 7),
            ("8_8", 0, 6),
            ("32", 4, 7),
            ("16_16", 0, 7),
            ("10_11_11", 0, 7),
            ("11_11_10", 0, 7),
            ("10_10_10_2", 0, 6),
            ("2_10_10_10", 0, 6),
            ("8_8_8_8", 0, 6),
            ("32_32", 4, 7),
            ("16_16_16_16", 0, 7),
            ("32_32_32", 4, 7),
            ("32_32_32_32", 4, 7),
        ];
        let mut names =
            LAYOUTS.iter().flat_map(|&(layout, from, to)| NUMBERS[from..to].iter().map(move |kind| (layout, kind)));
        match format {
            0 => self.text(" format:[BUF_FMT_INVALID]"),
            1 => self,
            _ => match names.nth(usize::from(format) - 1) {
                Some((layout, kind)) => self.format(format_args!(" format:[BUF_FMT_{layout}_{kind}]")),
                None => self.format(format_args!(" format:{format}")),
            },
        };
    }

    fn flat(&mut self, flat: &Flat) {
        let instruction = self.instruction;
        self.each(&instruction.destinations);
        if !instruction.opcode.has(Traits::NO_ADDRESS) {
            self.or_off(flat.vector_address.as_ref());
        }
        self.each(&instruction.sources);
        if instruction.encoding != Encoding::Flat {
            self.or_off(flat.scalar_address.as_ref());
        }
        self.number("offset", flat.offset).cache(flat.cache).flag(flat.lds, "lds");
    }

    fn lds(&mut self, lds: &Lds) {
        let instruction = self.instruction;
        self.each(&instruction.destinations);
        if let Some(address) = lds.address {
            self.next().vgprs(address, 1);
        }
        self.each(&instruction.sources);
        if instruction.opcode.has(Traits::TWO_ADDRESSES) {
            self.number("offset0", lds.offset0).number("offset1", lds.offset1);
        } else if instruction.opcode == Opcode::DsSwizzleB32 && (1..0x8100).contains(&lds.offset()) {
            self.swizzle(lds.offset());
        } else {
            self.number("offset", lds.offset());
        }
        self.flag(lds.gds, "gds");
    }

    fn swizzle(&mut self, pattern: u32) {
        let (and, or, xor) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
        let group = 32 - and;
        self.text(" offset:swizzle(");
        if pattern >= 0x8000 {
            self.text("QUAD_PERM");
            (0..4).for_each(|lane| _ = self.format(format_args!(",{}", pattern >> (2 * lane) & 3)));
        } else if (and, or) == (31, 0) && xor.is_power_of_two() {
            self.format(format_args!("SWAP,{xor}"));
        } else if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() {
            self.format(format_args!("REVERSE,{}", xor + 1));
        } else if group > 1 && group.is_power_of_two() && or < group && xor == 0 {
            self.format(format_args!("BROADCAST,{group},{or}"));
        } else {
            let (from_clear, from_set) = (or ^ xor, (and | or) ^ xor);
            self.text("BITMASK_PERM,\"");
            for bit in (0..5).rev() {
                self.text(["0", "p", "i", "1"][(2 * (from_clear >> bit & 1) + (from_set >> bit & 1)) as usize]);
            }
            self.text("\"");
        }
        self.text(")");
    }

    fn image(&mut self, image: &ImageFields) {
        // LLVM has a second space here.
        self.flag(image.non_sequential && image.sampler.is_some(), "");
        self.data();
        self.next();
        if image.non_sequential {
            for (n, &register) in image.address.iter().enumerate() {
                self.text(if n == 0 { "[" } else { ", " }).vgprs(register, 1);
            }
            self.text("]");
        } else {
            // The syntax has no range of 13 to 15 registers.
            self.vgprs(image.address[0], if image.address.len() > 12 { 16 } else { image.address.len() as u8 });
        }
        let is_ray = self.instruction.opcode.has(Traits::RAY);
        self.next().sgprs(image.resource, if is_ray { 4 } else { 8 });
        if let Some(sampler) = image.sampler {
            self.next().sgprs(sampler, 4);
        }
        if is_ray {
            self.flag(image.a16, "a16");
            return;
        }
        if image.dmask != 0 {
            self.format(format_args!(" dmask:{:#x}", image.dmask));
        }
        let dims = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
        self.text(" dim:SQ_RSRC_IMG_").text(dims[image.dim as usize]).flag(image.unorm, "unorm").cache(image.cache);
        self.flag(image.r128, "r128").flag(image.a16, "a16").flag(image.tfe, "tfe").flag(image.lwe, "lwe");
        self.flag(image.d16, "d16");
    }

    fn export(&mut self, export: &ExportFields) {
        self.format(format_args!(" {}", export.target));
        let sources = &self.instruction.sources;
        for channel in 0..4 {
            let source = &sources[if export.compressed { channel / 2 } else { channel }];
            self.or_off((export.enabled >> channel & 1 != 0).then_some(source));
        }
        self.flag(export.done, "done").flag(export.compressed, "compr").flag(export.valid_mask, "vm");
    }
}

impl fmt::Display for ExportTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Colour(number) => write!(f, "mrt{number}"),
            Self::Depth => f.write_str("mrtz"),
            Self::Null => f.write_str("null"),
            Self::Position(number) => write!(f, "pos{number}"),
            Self::Primitive => f.write_str("prim"),
            Self::Parameter(number) => write!(f, "param{number}"),
        }
    }
}
