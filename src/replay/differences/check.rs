//! Reads both sides of a check, and finds the pixels or words in which they differ.

use super::tolerance::{as_stored, differing_pixels, float_error};
use super::{Elements, Theirs, Tolerance};
use crate::capture::{Address, Span};
use crate::gpu::{Pixels, Plane};
use crate::pm4::layout::{AddressConfig, LevelAddressing, SurfaceLayout};
use crate::pm4::{Format, Select};
use crate::refusal::Refusal;
use crate::replay::Replayer;

/// Words that are this close as floats probably are floats.
const CLOSE_FLOATS: f64 = 1e-2;

/// A plane, with where its pixels lie.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PlacedPlane {
    pub plane: Plane,
    pub is_depth: bool,
    pub(super) start: Address,
    addressing: Box<LevelAddressing>,
}

impl PlacedPlane {
    pub(super) fn new(replayer: &Replayer, plane: Plane, is_depth: bool) -> Result<Self, Refusal> {
        let chip = replayer.chip();
        let layout = SurfaceLayout::new(plane.surface, AddressConfig::new(chip.chip, chip.address_config))?;
        Ok(Self { plane, is_depth, start: layout.start(), addressing: Box::new(*layout.level_addressing(plane.level)) })
    }

    pub fn extent(&self) -> [u32; 2] {
        let [width, height, _] = self.plane.surface.level_extent(self.plane.level);
        [width, height]
    }

    pub(super) fn span(&self) -> Span {
        let range = self.addressing.range(self.plane.slice..self.plane.slice + 1);
        Span::new(self.start + range.start, range.end - range.start)
    }

    /// `ours` as it would be with `bytes` in memory at `address`.
    fn overwritten(&self, ours: &Pixels, address: Address, bytes: &[u8]) -> Pixels {
        let (span, slices) = (self.span(), self.plane.slice..self.plane.slice + 1);
        let mut memory = vec![0; span.bytes as usize];
        self.addressing.tile(slices.clone(), &ours.elements, &mut memory);
        if let Some(shared) = span.intersection(Span::new(address, bytes.len() as u64)) {
            let [to, from] = [span.start, address].map(|start| (shared.start.get() - start.get()) as usize);
            memory[to..][..shared.bytes as usize].copy_from_slice(&bytes[from..][..shared.bytes as usize]);
        }
        Pixels { elements: self.addressing.detile(slices, &memory), ..*ours }
    }
}

/// What is compared. Its *elements* are pixels, counted row by row, or words.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Surface(PlacedPlane),
    /// The surfaces in `except` are places of their own.
    Memory {
        span: Span,
        except: Vec<Span>,
    },
}

impl Place {
    /// What stays the same from one check of the place to the next.
    pub(super) fn identity(&self) -> Self {
        match *self {
            Self::Memory { span, .. } => Self::Memory { span, except: Vec::new() },
            Self::Surface(_) => self.clone(),
        }
    }

    pub(super) fn span(&self) -> Span {
        match self {
            Self::Surface(placed) => placed.span(),
            Self::Memory { span, .. } => *span,
        }
    }

    /// The address that labels and lists know it by.
    pub fn base(&self) -> Address {
        match self {
            Self::Surface(placed) => placed.plane.surface.base,
            Self::Memory { span, .. } => span.start,
        }
    }

    pub(super) fn count(&self) -> usize {
        match self {
            Self::Surface(placed) => placed.extent().map(|side| side as usize).iter().product(),
            Self::Memory { span, .. } => span.bytes.div_ceil(4) as usize,
        }
    }

    pub fn address_of(&self, element: u32) -> Address {
        match self {
            Self::Surface(placed) => {
                let [width, _] = placed.extent();
                placed.start + placed.addressing.element_offset([element % width, element / width, placed.plane.slice])
            }
            Self::Memory { span, .. } => span.start + u64::from(element) * 4,
        }
    }

    /// The elements end to end, and the size of one.
    pub(super) fn read(&self, replayer: &mut Replayer) -> Option<(Vec<u8>, usize)> {
        match self {
            Self::Surface(placed) => replayer
                .renderer
                .pixels(&placed.plane)
                .ok()
                .map(|pixels| (pixels.elements, pixels.format.bytes() as usize)),
            Self::Memory { span, .. } => read_bytes(replayer, *span).ok().map(|bytes| (bytes, 4)),
        }
    }
}

pub(super) fn read_bytes(replayer: &mut Replayer, span: Span) -> Result<Vec<u8>, String> {
    replayer.renderer.memory().check(span).map_err(|error| error.to_string())?;
    let mut bytes = vec![0; span.bytes as usize];
    replayer.renderer.read(span.start, &mut bytes).map(|()| bytes).map_err(|error| error.to_string())
}

/// `ours` in dim grey, with the pixels that differ in magenta.
pub fn marked_picture(ours: &Pixels, differing: &[u32]) -> Pixels {
    let mut elements = ours.to_rgba8();
    let texels = elements.as_chunks_mut::<4>().0;
    for texel in texels.iter_mut() {
        let grey = texel[0] / 7 + texel[1] / 7 + texel[2] / 7;
        *texel = [grey, grey, grey, 255];
    }
    differing.iter().for_each(|&pixel| texels[pixel as usize] = [255, 0, 255, 255]);
    Pixels { format: Format::RGBA8, select: Select::IDENTITY, elements, ..*ours }
}

/// Ours and theirs, and the elements that differ by more than the tolerance, in order.
pub enum Sides {
    /// The values are as stored, so sRGB keeps its curve.
    Pictures { pixels: [Pixels; 2], differing: Vec<u32> },
    /// `words` has those that differ.
    Words { words: Vec<[u32; 2]>, differing: Vec<u32> },
}

impl Sides {
    pub(super) fn read(
        replayer: &mut Replayer,
        place: &Place,
        address: Address,
        theirs: &Theirs,
        tolerance: Tolerance,
    ) -> Result<Self, String> {
        match (place, theirs) {
            (Place::Surface(placed), _) => {
                let ours = as_stored(replayer.renderer.pixels(&placed.plane).map_err(|refusal| refusal.message)?);
                let theirs = match theirs {
                    Theirs::Picture(picture) => as_stored(picture.clone()),
                    Theirs::Bytes(bytes) => placed.overwritten(&ours, address, bytes),
                };
                let differing = differing_pixels([&ours, &theirs], tolerance, placed.is_depth)?;
                Ok(Self::Pictures { pixels: [ours, theirs], differing })
            }
            (Place::Memory { span, except }, Theirs::Bytes(theirs)) => {
                let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
                let ours = read_bytes(replayer, *span)?;
                let pairs =
                    (0..).zip(ours.chunks(4).zip(theirs.chunks(4))).filter(|(_, (ours, theirs))| ours != theirs);
                let (differing, words) = pairs
                    .map(|(index, (ours, theirs))| (index, [word(ours), word(theirs)]))
                    .filter(|&(_, [ours, theirs])| !tolerance.words_agree(ours, theirs))
                    .filter(|&(index, _)| except.iter().all(|surface| !surface.contains(place.address_of(index))))
                    .unzip();
                Ok(Self::Words { words, differing })
            }
            (Place::Memory { .. }, Theirs::Picture(_)) => Err("a picture can only be compared with a surface".into()),
        }
    }

    pub fn differing(&self) -> &[u32] {
        let (Self::Pictures { differing, .. } | Self::Words { differing, .. }) = self;
        differing
    }

    /// The first byte that differs, and the counts. Something must differ. `earlier` did at the last check.
    pub(super) fn summary(&self, place: &Place, earlier: &[u32]) -> (Address, Elements) {
        let differing = self.differing();
        let first = differing.iter().copied().min_by_key(|&element| place.address_of(element)).unwrap_or_default();
        let counts = Elements {
            unit: "words",
            compared: place.count(),
            differing: differing.len(),
            new: differing.iter().filter(|element| earlier.binary_search(element).is_err()).count(),
            pixel: None,
            bounds: None,
            ours: Vec::new(),
            theirs: Vec::new(),
            float_error: None,
        };
        let (byte, elements) = match self {
            Self::Pictures { pixels, .. } => {
                let at = |element: u32| [element % pixels[0].width, element / pixels[0].width];
                let grow = |[left, top, right, bottom]: [u32; 4], [x, y]: [u32; 2]| {
                    [left.min(x), top.min(y), right.max(x), bottom.max(y)]
                };
                let bounds = differing.iter().map(|&element| at(element)).fold([u32::MAX, u32::MAX, 0, 0], grow);
                let [x, y] = at(first);
                let [ours, theirs] = pixels.each_ref().map(|side| side.texel(x, y).to_vec());
                let stored =
                    pixels.each_ref().map(|side| &side.elements[first as usize * side.format.bytes() as usize..]);
                let byte = (0..pixels[0].format.bytes().min(pixels[1].format.bytes()) as usize)
                    .find(|&byte| stored[0][byte] != stored[1][byte]);
                (
                    byte.unwrap_or(0) as u32,
                    Elements { unit: "pixels", pixel: Some([x, y]), bounds: Some(bounds), ours, theirs, ..counts },
                )
            }
            Self::Words { words, .. } => {
                let [ours, theirs] = words[0];
                let errors = words
                    .iter()
                    .try_fold(0.0, |largest: f64, &[ours, theirs]| Some(largest.max(float_error(ours, theirs)?)));
                let float_error = errors.filter(|&error| error <= CLOSE_FLOATS);
                let elements = Elements { ours: vec![ours.into()], theirs: vec![theirs.into()], float_error, ..counts };
                ((ours ^ theirs).trailing_zeros() / 8, elements)
            }
        };
        (place.address_of(first) + byte.into(), elements)
    }
}
