//! Replays a scene on the tests' shared device, and reads the results.

use super::Scene;
use crate::capture::{Address, Capture};
use crate::gpu::{Device, Pixels, Plane};
use crate::pm4::Select;
use crate::pm4::layout::Surface;
use crate::refusal::Refusal;
use crate::replay::{Position, Replayer, Settings};

/// A replay that stands at the end of its capture.
pub struct Replayed(pub Replayer);

impl Scene {
    /// Fails the test if anything is refused.
    #[track_caller]
    pub fn replay(self) -> Replayed {
        let replayed = Replayed::of(self.finish());
        assert_eq!(replayed.refusals(), []);
        replayed
    }
}

impl Replayed {
    pub fn of(capture: Vec<u8>) -> Self {
        let mut replayer = Replayer::new(Capture::from_bytes(capture).unwrap(), Device::shared(), Settings::default());
        replayer.seek(Position::End).unwrap();
        replayer.finish().unwrap();
        Self(replayer)
    }

    pub fn refusals(&self) -> Vec<Refusal> {
        self.0.journal().refusals.all().map(|(_, refused)| refused.refusal.clone()).collect()
    }

    /// Each distinct note.
    pub fn notes(&self) -> Vec<String> {
        self.0.journal().notes.groups().map(|(note, _)| note.clone()).collect()
    }

    #[track_caller]
    pub fn assert_one_note(&self, words: &str) {
        let notes = self.notes();
        assert!(matches!(&notes[..], [note] if note.contains(words)), "{notes:?}");
    }

    pub fn plane(&mut self, surface: &Surface, level: u32, slice: u32) -> Pixels {
        self.0.renderer().pixels(&Plane { surface: *surface, level, slice, select: Select::IDENTITY }).unwrap()
    }

    /// Level 0, row by row, as a program would read it.
    pub fn texels(&mut self, surface: &Surface) -> Vec<[f32; 4]> {
        let pixels = self.plane(surface, 0, 0);
        let texel = |index| pixels.texel(index % pixels.width, index / pixels.width).map(|value| value as f32);
        (0..pixels.width * pixels.height).map(texel).collect()
    }

    /// The first channel of [`Self::texels`].
    pub fn reds(&mut self, surface: &Surface) -> Vec<f32> {
        self.texels(surface).into_iter().map(|texel| texel[0]).collect()
    }

    pub fn memory<T: bytemuck::Pod>(&mut self, address: Address, count: usize) -> Vec<T> {
        let mut values = vec![T::zeroed(); count];
        self.0.renderer().read(address, bytemuck::cast_slice_mut(&mut values)).unwrap();
        values
    }
}
