//! The query for rows of guest memory, with the event that last wrote each.

use super::Query;
use crate::capture::{Address, EventId, Span};
use crate::gpu::{LastWrite, Writer};
use crate::pm4::layout::Surface;
use crate::pm4::state::IndexFormat;
use crate::pm4::{Format, Numeric, Packing};
use crate::replay::{EventCall, ReplayError, Replayer};

#[derive(Clone, Copy, Debug, Hash)]
pub struct MemoryQuery {
    pub event: EventId,
    pub start: Address,
    pub rows: u64,
    pub row_bytes: u64,
    /// If the event reads `start` through a descriptor, a row is one of its elements instead.
    pub by_descriptor: bool,
}

pub struct MemoryPage {
    /// The descriptor's format, and a few words on which descriptor it is.
    pub described: Option<(Format, String)>,
    pub stride: u64,
    pub mapping: Option<Span>,
    pub rows: Vec<MemoryRow>,
}

pub struct MemoryRow {
    pub address: Address,
    /// `None` unless every byte was captured.
    pub bytes: Option<Vec<u8>>,
    pub writer: Option<LastWrite>,
}

impl Query for MemoryQuery {
    type Answer = MemoryPage;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.event)?;
        let (row_bytes, stride, described) = match self.by_descriptor.then(|| descriptor_for(replayer, self.start)) {
            Some(Some((format, stride, source))) => (format.bytes().into(), stride, Some((format, source))),
            _ => (self.row_bytes, self.row_bytes, None),
        };
        let age =
            |write: &LastWrite| (write.frame, if let Writer::Event(event) = write.writer { Some(event) } else { None });
        let row = |index| {
            let address = self.start + index * stride;
            let bytes = replayer.captured_bytes(Span::new(address, row_bytes)).into_iter().collect();
            let writes = (0..row_bytes).step_by(4).filter_map(|offset| replayer.renderer.last_write(address + offset));
            MemoryRow { address, bytes, writer: writes.max_by_key(age) }
        };
        let rows = (0..self.rows).map(row).collect();
        Ok(MemoryPage { described, stride, mapping: replayer.renderer.memory().mapping_at(self.start), rows })
    }
}

/// The format and stride that the event reads `address` with, and where they come from.
fn descriptor_for(replayer: &mut Replayer, address: Address) -> Option<(Format, u64, String)> {
    if let Some(EventCall::Draw(call)) = replayer.call()
        && let Some(indices) = call.indices
        && Span::new(indices.address, u64::from(call.count) * u64::from(indices.format.bytes())).contains(address)
    {
        let packing = match indices.format {
            IndexFormat::U8 => Packing::P8,
            IndexFormat::U16 => Packing::P16,
            IndexFormat::U32 => Packing::P32,
        };
        return Some((
            Format::new(packing, Numeric::Uint),
            indices.format.bytes().into(),
            "the draw's indices".to_owned(),
        ));
    }
    let report = replayer.report()?;
    // Interleaved attributes overlap, so the descriptor that starts nearest wins.
    let buffers = report.ranges.iter().filter(|range| range.span.contains(address));
    let buffer = buffers.max_by_key(|range| range.span.start).and_then(|range| {
        let descriptor = range.descriptor?;
        let format = descriptor.format.filter(|format| !format.is_compressed())?;
        let source = format!("{} slot {}: {format}, stride {}", range.stage, range.slot?.0, descriptor.stride);
        Some(match (descriptor.stride, format.packing) {
            (0, Packing::P32) => (Format::new(Packing::P32_32_32_32, format.numeric), 16, source),
            (0, _) => (format, format.bytes().into(), source),
            (stride, _) => (format, stride.into(), source),
        })
    });
    let images = report.textures.iter().filter_map(|texture| texture.image.surface());
    let mut surfaces = images.chain(report.targets.iter().map(|target| target.plane.surface));
    let holds = |surface: &Surface| Span::new(surface.base, surface.level_bytes(0)).contains(address);
    buffer.or_else(|| {
        let surface = surfaces.find(holds).filter(|surface| !surface.format.is_compressed())?;
        Some((surface.format, surface.format.bytes().into(), format!("{} texels, {}", surface.format, surface.swizzle)))
    })
}
