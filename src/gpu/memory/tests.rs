//! Moves bytes between all owners at random, through aliases, and compares each view with a plain array.

use wgpu::TextureAspect;
use wgpu::util::DeviceExt;

use super::*;
use crate::capture::EventId;
use crate::gpu::batch::Clear;
use crate::gpu::formats::{FormatUsage, HostFormat};
use crate::pm4::layout::{SurfaceDimension, SwizzleMode};
use crate::pm4::{Format, Numeric, Packing};

const BASE: Address = Address::new(0x8001_0000_0000);
const MAPPING: Span = Span::new(BASE, 256 << 10);
const EVENT: EventId = EventId(7);

struct Model {
    memory: CoherentMemory,
    batch: CommandBatch,
    bytes: Vec<u8>,
    random: fastrand::Rng,
}

fn surface(offset: u64, format: Format, swizzle: u8, [width, height, slices, levels]: [u32; 4]) -> Surface {
    let (base, swizzle) = (BASE + offset, SwizzleMode(swizzle));
    Surface {
        base,
        format,
        dimension: SurfaceDimension::D2,
        width,
        height,
        slices,
        levels,
        swizzle,
        samples: 1,
        pitch: None,
    }
}

/// Mirrors that overlap: the same elements under other formats, other tilings, a mip tail, depth with its sampled copy.
fn aliases() -> Vec<MirrorKey> {
    let colour = |surface: Surface| {
        let format = HostFormat::choose(&Device::shared(), &surface, FormatUsage::Drawing);
        MirrorKey::Colour { surface, format, spare: false, padded: None }
    };
    let [words, halves] =
        [(Packing::P32, Numeric::Uint), (Packing::P16, Numeric::Unorm)].map(|(p, n)| Format::new(p, n));
    let depth = surface(128 << 10, halves, 24, [40, 24, 1, 2]);
    let stencil = surface(192 << 10, Format::STENCIL, 24, [40, 24, 1, 2]);
    vec![
        colour(surface(0, Format::RGBA8, 0, [64, 16, 2, 1])),
        colour(surface(0, words, 0, [64, 16, 1, 1])),
        colour(surface(1024, Format::RGBA8, 0, [128, 8, 1, 1])),
        colour(surface(0, Format::RGBA8, 27, [32, 32, 2, 4])),
        colour(surface(0, words, 27, [32, 32, 1, 4])),
        colour(surface(128 << 10, Format::new(Packing::P5_6_5, Numeric::Unorm), 0, [128, 4, 1, 1])),
        colour(surface(64 << 10, words, 25, [128, 128, 1, 1])),
        colour(depth),
        colour(stencil),
        MirrorKey::DepthStencil { depth: Some(depth), stencil: Some(stencil), padded: None },
    ]
}

impl Model {
    fn new(seed: u64) -> Self {
        let (mut memory, batch) = (CoherentMemory::new(&Device::shared()), CommandBatch::new(Device::shared()));
        memory.map(MAPPING).unwrap();
        Self { memory, batch, bytes: vec![0; MAPPING.bytes as usize], random: fastrand::Rng::with_seed(seed) }
    }

    fn range(span: Span) -> std::ops::Range<usize> {
        (span.start.get() - BASE.get()) as usize..(span.end() - BASE.get()) as usize
    }

    fn span(&mut self) -> Span {
        let start = self.random.u64(..4) * (64 << 10) + self.random.u64(..9000);
        Span::new(BASE + start, self.random.u64(1..5000))
    }

    fn noise(&mut self, span: Span) -> Vec<u8> {
        self.random.fill(&mut self.bytes[Self::range(span)]);
        self.bytes[Self::range(span)].to_vec()
    }

    fn plane(&mut self) -> (MirrorId, PlaneIndex) {
        let key = self.random.choice(aliases()).unwrap();
        let (surface, _, aspect) = self.random.choice(key.parts().collect::<Vec<_>>()).unwrap();
        let (level, slice) = (self.random.u32(..surface.levels), self.random.u32(..surface.slices));
        (self.memory.mirror(&mut self.batch, key).unwrap(), PlaneIndex { aspect, level, slice })
    }

    fn cpu_write(&mut self) {
        let span = self.span();
        let bytes = self.noise(span);
        self.memory.write(&mut self.batch, Writer::Cpu, span.start, Payload::Bytes(&bytes)).unwrap();
    }

    fn arena_write(&mut self) {
        let span = self.span().aligned(4);
        let contents = &self.noise(span);
        self.memory.place(&mut self.batch, [span].into_iter()).unwrap();
        let descriptor =
            wgpu::util::BufferInitDescriptor { label: None, contents, usage: wgpu::BufferUsages::COPY_SRC };
        let source = self.batch.device.wgpu.create_buffer_init(&descriptor);
        let offset = self.memory.placement(span).offset.into();
        self.batch.encoder().copy_buffer_to_buffer(&source, 0, &self.memory.arena.buffer, offset, span.bytes);
        self.memory.written_in_arena(EVENT, span);
    }

    fn draw(&mut self) {
        let (id, plane) = self.plane();
        let part = self.memory.mirrors[id].part(plane).clone();
        let format = part.format.guest;
        let words = [(); 4].map(|()| if self.random.bool() { format.one() } else { 0 });
        let [r, g, b, a] = words.map(|word| format.number(word));
        let clear = match plane.aspect {
            TextureAspect::DepthOnly => Clear { depth: Some(r as f32), ..Clear::default() },
            TextureAspect::StencilOnly => Clear { stencil: Some(r as u32), ..Clear::default() },
            _ => Clear { colour: Some(wgpu::Color { r, g, b, a }), ..Clear::default() },
        };
        self.memory.attach(&mut self.batch, id, plane).unwrap();
        self.memory.clear(&mut self.batch, Writer::Event(EVENT), id, plane, clear).unwrap();
        let [width, height, _] = part.addressing(plane).extent;
        let elements = format.encode(words)[..format.bytes() as usize].repeat((width * height) as usize);
        part.addressing(plane).tile(
            plane.slice..plane.slice + 1,
            &elements,
            &mut self.bytes[Self::range(part.span(plane))],
        );
    }

    fn cpu_agrees(&mut self) -> bool {
        let span = self.span();
        self.memory.read_vec(&mut self.batch, span).unwrap() == self.bytes[Self::range(span)]
    }

    fn arena_agrees(&mut self) -> bool {
        let span = self.span().aligned(4);
        self.memory.place(&mut self.batch, [span].into_iter()).unwrap();
        self.memory.arena.download(&mut self.batch, &[span]) == self.bytes[Self::range(span)]
    }

    fn mirror_agrees(&mut self) -> bool {
        let (id, plane) = self.plane();
        self.memory.attach(&mut self.batch, id, plane).unwrap();
        let texels = self.memory.download(&mut self.batch, id, plane).finish(&mut self.batch);
        let part = self.memory.mirrors[id].part(plane);
        let wanted =
            part.addressing(plane).detile(plane.slice..plane.slice + 1, &self.bytes[Self::range(part.span(plane))]);
        part.format.pack_for_guest(texels) == wanted
    }
}

#[test]
fn every_owner_sees_the_newest_bytes_through_every_alias() {
    let mut model = Model::new(3);
    let mut saved = vec![(model.memory.save(&mut model.batch), model.bytes.clone())];
    for step in 0..2500 {
        match model.random.u32(..24) {
            0..2 => model.cpu_write(),
            2..5 => model.arena_write(),
            5..11 => model.draw(),
            11..13 => assert!(model.cpu_agrees(), "the CPU's copy at step {step}"),
            13..16 => assert!(model.arena_agrees(), "the arena at step {step}"),
            16..21 => assert!(model.mirror_agrees(), "a mirror at step {step}"),
            21 => model.memory.end_frame(&mut model.batch),
            22 => saved.push((model.memory.save(&mut model.batch), model.bytes.clone())),
            _ => {
                let (checkpoint, bytes) = model.random.choice(&saved).unwrap();
                model.memory.restore(&mut model.batch, checkpoint);
                model.bytes.clone_from(bytes);
            }
        }
        assert_eq!(model.batch.check(), Ok(()), "at step {step}");
    }
}

#[test]
fn memory_that_is_mapped_again_is_zero_everywhere() {
    let mut model = Model::new(4);
    for _ in 0..10 {
        model.draw();
        model.arena_write();
    }
    assert_eq!(model.memory.unmap(&mut model.batch, BASE), Some(MAPPING));
    assert_eq!(model.memory.read_vec(&mut model.batch, Span::new(BASE, 4)), Err(MemoryError::Unmapped(BASE)));
    model.memory.map(MAPPING).unwrap();
    model.bytes.fill(0);
    assert!((0..10).all(|_| model.arena_agrees() && model.mirror_agrees() && model.cpu_agrees()));
    assert_eq!(model.memory.ledger.last_write(BASE), None);
}

#[test]
fn a_full_arena_gives_its_writes_back_before_it_is_reused() {
    let mut model = Model::new(5);
    model.memory.arena.limit = 8 << 20;
    model.arena_write();
    let large = Span::new(BASE + (16 << 20), 8 << 20);
    model.memory.map(large).unwrap();
    model.memory.place(&mut model.batch, [large].into_iter()).unwrap();
    assert!(!model.memory.is_on_device(MAPPING));
    assert!(model.memory.read_vec(&mut model.batch, MAPPING).unwrap() == model.bytes);

    let refusal = model.memory.place(&mut model.batch, [large, MAPPING].into_iter()).unwrap_err();
    assert_eq!(refusal.message, "the event needs at least 8650752 bytes of buffers, and the adapter can bind 8388608");
}

#[test]
fn a_range_that_is_placed_where_a_temporary_range_was_keeps_its_bytes() {
    let mut model = Model::new(6);
    model.memory.place(&mut model.batch, [MAPPING].into_iter()).unwrap();
    let offset = model.memory.arena.temporary_range(&mut model.batch, 1024).unwrap();
    model.batch.encoder().clear_buffer(&model.memory.arena.buffer, offset, Some(1024));

    let other = Span::new(BASE + (16 << 20), 1024);
    model.memory.map(other).unwrap();
    model.memory.write(&mut model.batch, Writer::Cpu, other.start, Payload::Bytes(&[7; 1024])).unwrap();
    model.memory.place(&mut model.batch, [other].into_iter()).unwrap();
    assert_eq!((offset, model.memory.placement(other).offset), (MAPPING.bytes, MAPPING.bytes as u32));
    assert_eq!(model.memory.arena.download(&mut model.batch, &[other]), [7; 1024]);
}

#[test]
fn many_small_writes_reach_the_arena_in_order() {
    let mut model = Model::new(7);
    for round in 0..8 {
        for _ in 0..400 {
            let bytes = if model.random.u8(..8) == 0 { 300 } else { model.random.u64(1..12) };
            let span = Span::new(BASE + model.random.u64(..MAPPING.bytes - bytes), bytes);
            let bytes = model.noise(span);
            model.memory.write(&mut model.batch, Writer::Cpu, span.start, Payload::Bytes(&bytes)).unwrap();
        }
        model.memory.place(&mut model.batch, [MAPPING].into_iter()).unwrap();
        // The uploads of four rounds share a submission, and overlap.
        if round % 4 == 3 {
            assert!(model.memory.arena.download(&mut model.batch, &[MAPPING]) == model.bytes);
        }
    }
}
