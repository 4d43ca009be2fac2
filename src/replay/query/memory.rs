//! The query for rows of guest memory, with the event that last wrote each.

use super::Query;
use crate::capture::{Address, EventId, Span};
use crate::gpu::{BoundRange, LastWrite, Writer};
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
    /// If the event reads `start` through a descriptor, a row is one of its elements instead. The rows of a buffer
    /// then go on to its last record, up to [`Self::MAX_RECORDS`].
    pub by_descriptor: bool,
}

impl MemoryQuery {
    pub const MAX_RECORDS: u64 = 16_384;
}

/// How the event reads the memory at an address.
struct Described {
    format: Format,
    stride: u64,
    /// A few words on which descriptor it is.
    source: String,
    span: Span,
    is_buffer: bool,
}

pub struct MemoryPage {
    /// The descriptor's format, and a few words on which descriptor it is.
    pub described: Option<(Format, String)>,
    pub stride: u64,
    pub mapping: Option<Span>,
    pub rows: Vec<MemoryRow>,
    /// The rows of the whole buffer or surface, or else of the mapping.
    pub total_rows: u64,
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
        let described = self.by_descriptor.then(|| descriptor_for(replayer, self.start)).flatten();
        let mapping = replayer.renderer.memory().mapping_at(self.start);
        let (row_bytes, stride, whole) = match &described {
            // A descriptor may have far more records than there is memory for.
            Some(it) => {
                (it.format.bytes().into(), it.stride, mapping.and_then(|mapping| mapping.intersection(it.span)))
            }
            None => (self.row_bytes, self.row_bytes, mapping),
        };
        let count = match whole.filter(|_| described.as_ref().is_some_and(|it| it.is_buffer)) {
            Some(whole) => (whole.end() - self.start.get()).div_ceil(stride).min(Self::MAX_RECORDS),
            None => self.rows,
        };
        let age =
            |write: &LastWrite| (write.frame, if let Writer::Event(event) = write.writer { Some(event) } else { None });
        let row = |index| {
            let address = self.start + index * stride;
            let bytes = replayer.captured_bytes(Span::new(address, row_bytes)).into_iter().collect();
            let writes = (0..row_bytes).step_by(4).filter_map(|offset| replayer.renderer.last_write(address + offset));
            MemoryRow { address, bytes, writer: writes.max_by_key(age) }
        };
        let (rows, total_rows) = ((0..count).map(row).collect(), whole.map_or(0, |whole| whole.bytes.div_ceil(stride)));
        Ok(MemoryPage { described: described.map(|it| (it.format, it.source)), stride, mapping, rows, total_rows })
    }
}

fn descriptor_for(replayer: &mut Replayer, address: Address) -> Option<Described> {
    if let Some(EventCall::Draw(call)) = replayer.call()
        && let Some(indices) = call.indices
        && let span = Span::new(indices.address, u64::from(call.count) * u64::from(indices.format.bytes()))
        && span.contains(address)
    {
        let packing = match indices.format {
            IndexFormat::U8 => Packing::P8,
            IndexFormat::U16 => Packing::P16,
            IndexFormat::U32 => Packing::P32,
        };
        let (format, stride) = (Format::new(packing, Numeric::Uint), indices.format.bytes().into());
        return Some(Described { format, stride, source: "the draw's indices".to_owned(), span, is_buffer: true });
    }
    let report = replayer.report()?;
    // Interleaved attributes overlap, so the descriptor that starts nearest wins.
    let claimed = |range: &BoundRange| match range.descriptor.filter(|_| range.paged) {
        Some(descriptor) => Span::new(descriptor.base, descriptor.bytes()),
        None => range.span,
    };
    let is_read = report.ranges.iter().any(|range| range.span.contains(address));
    let buffers = report.ranges.iter().filter(|it| is_read && it.descriptor.is_some() && claimed(it).contains(address));
    let buffer = buffers.max_by_key(|range| range.span.start).and_then(|range| {
        let descriptor = range.descriptor?;
        let format = descriptor.format.filter(|format| !format.is_compressed())?;
        let source = format!("{} slot {}: {format}, stride {}", range.stage, range.slot?.0, descriptor.stride);
        let (format, stride) = match (descriptor.stride, format.packing) {
            (0, Packing::P32) => (Format::new(Packing::P32_32_32_32, format.numeric), 16),
            (0, _) => (format, format.bytes().into()),
            (stride, _) => (format, stride.into()),
        };
        // A range also covers what an offset may reach past the last record.
        let records = Span::new(descriptor.base, descriptor.bytes());
        let span = if records.contains(address) { records } else { range.span };
        Some(Described { format, stride, source, span, is_buffer: true })
    });
    let images = report.textures.iter().filter_map(|texture| texture.image.surface());
    let mut surfaces = images.chain(report.targets.iter().map(|target| target.plane.surface));
    let holds = |surface: &Surface| Span::new(surface.base, surface.level_bytes(0)).contains(address);
    buffer.or_else(|| {
        let surface = surfaces.find(holds).filter(|surface| !surface.format.is_compressed())?;
        let (format, span) = (surface.format, Span::new(surface.base, surface.level_bytes(0)));
        let source = format!("{format} texels, {}", surface.swizzle);
        Some(Described { format, stride: format.bytes().into(), source, span, is_buffer: false })
    })
}
