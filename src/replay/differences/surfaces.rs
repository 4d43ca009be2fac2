//! Remembers the surfaces that events have used, to know how a picture or a range of bytes lies in memory.

use std::collections::BTreeMap;

use super::check::{Place, PlacedPlane, read_bytes};
use super::{Theirs, last_writer};
use crate::capture::{Address, EventId, Span};
use crate::gpu::{EventReport, Pixels, Plane, TargetRole};
use crate::pm4::layout::SurfaceDimension;
use crate::replay::Replayer;
use crate::translate::Usage;

#[derive(Clone, Copy)]
struct KnownSurface {
    plane: Plane,
    is_depth: bool,
    /// The last event that drew or stored to it.
    writer: Option<EventId>,
}

/// By base and by the extent of the level.
#[derive(Default)]
pub struct KnownSurfaces(BTreeMap<(Address, [u32; 2]), KnownSurface>);

impl KnownSurfaces {
    pub fn add(&mut self, event: EventId, report: &EventReport) {
        for target in &report.targets {
            self.note(target.plane, target.role == TargetRole::Depth, target.written.then_some(event));
        }
        for plane in report.images_in_memory.iter().filter_map(|image| Plane::of_image(image, 0, 0)) {
            let mut written = report.ranges.iter().filter(|range| range.usage == Usage::Written);
            self.note(plane, false, written.any(|range| range.span.contains(plane.surface.base)).then_some(event));
        }
        for plane in report.textures.iter().filter_map(|texture| Plane::of_image(&texture.image, 0, 0)) {
            self.note(plane, false, None);
        }
    }

    /// A view that only reads displaces none that was written.
    fn note(&mut self, plane: Plane, is_depth: bool, writer: Option<EventId>) {
        let ([width, height, _], new) =
            (plane.surface.level_extent(plane.level), KnownSurface { plane, is_depth, writer });
        let known = self.0.entry((plane.surface.base, [width, height])).or_insert(new);
        if writer.is_some() || known.writer.is_none() {
            *known = new;
        }
    }

    /// What `theirs` is to be compared with. Bytes that hold surfaces are taken apart, so that their pixels get a
    /// tolerance and their padding is left out.
    pub fn places(&self, replayer: &mut Replayer, address: Address, theirs: &Theirs) -> Result<Vec<Place>, String> {
        let bytes = match theirs {
            Theirs::Picture(picture) => return Ok(vec![Place::Surface(self.under(replayer, address, picture)?)]),
            Theirs::Bytes(bytes) => bytes,
        };
        let span = Span::new(address, bytes.len() as u64);
        let ours = read_bytes(replayer, span)?;
        let mut surfaces: Vec<PlacedPlane> = Vec::new();
        for known in self.0.values().filter(|known| known.writer.is_some()) {
            // Other levels or slices may lie in what looks like padding.
            let surface = known.plane.surface;
            if surface.levels > 1 || surface.dimension == SurfaceDimension::D3 || surface.base.get() >= span.end() {
                continue;
            }
            let Ok(placed) = PlacedPlane::new(replayer, known.plane, known.is_depth) else { continue };
            let Some(shared) = placed.span().intersection(span) else { continue };
            // The memory may have been put to another use since.
            let is_intact = |offset: u64| {
                ours[offset as usize] == bytes[offset as usize]
                    || last_writer(replayer, address + offset) == known.writer
            };
            let first = shared.start.get() - address.get();
            if last_writer(replayer, shared.start) == known.writer
                && surfaces.iter().all(|other| !other.span().overlaps(shared))
                && (first..first + shared.bytes).all(is_intact)
            {
                surfaces.push(placed);
            }
        }
        let except = surfaces.iter().map(PlacedPlane::span).collect();
        Ok(surfaces.into_iter().map(Place::Surface).chain([Place::Memory { span, except }]).collect())
    }

    fn under(&self, replayer: &Replayer, address: Address, picture: &Pixels) -> Result<PlacedPlane, String> {
        // A tiled surface's base has its pipe and bank xor in the low bits, which the address may lack.
        let near = self.0.range((address, [0; 2])..).take_while(|((base, _), _)| base.get() - address.get() < 1 << 16);
        let placed = near.filter_map(|(_, known)| {
            Some((PlacedPlane::new(replayer, known.plane, known.is_depth).ok()?, known.writer))
        });
        let here = placed.filter(|(placed, _)| placed.plane.surface.base == address || placed.start == address);
        let extent = [picture.width, picture.height];
        match here.max_by_key(|(placed, writer)| (placed.extent() == extent, *writer)) {
            Some((placed, _)) if placed.extent() == extent => Ok(placed),
            Some((placed, _)) => {
                let [width, height] = placed.extent();
                Err(format!(
                    "the picture is {} x {}, and the surface at {address} is {width} x {height}",
                    extent[0], extent[1]
                ))
            }
            None => Err(format!("no event up to there uses a surface at {address}, so its layout is not known")),
        }
    }
}
