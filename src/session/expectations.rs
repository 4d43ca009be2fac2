//! What the replay is compared with. A session holds each file itself, so it needs no other.

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::StoredBytes;
use crate::capture::{Address, EventId};
use crate::replay::differences::{Differences, DifferencesQuery, Expected, Theirs, Tolerance};
use crate::replay::query::Query;
use crate::replay::{Position, ReplayError, Replayer};

/// Of all the files together, so that the session stays within its own limit.
const MAX_BYTES: usize = 64 << 20;

/// As a query, it compares the replay with these files and with the capture's observations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectations {
    pub tolerance: Tolerance,
    pub files: Vec<ExpectedFile>,
}

/// A PNG of the surface at `address`, or bytes, as the emulator had them after `event`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedFile {
    pub name: String,
    pub address: Address,
    pub event: EventId,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flip_y: bool,
    bytes: StoredBytes,
}

/// The window hashes this on every pass, so the bytes go by their identity.
impl Hash for ExpectedFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, self.address, self.event, self.flip_y, Arc::as_ptr(&self.bytes.0)).hash(state);
    }
}

impl Expectations {
    /// Reads a file. It takes the place of any other for the same address and event.
    pub fn add(&mut self, path: &Path, address: Address, event: EventId, flip_y: bool) -> Result<(), String> {
        let is_replaced = |file: &ExpectedFile| (file.address, file.event) == (address, event);
        let held: usize = self.files.iter().filter(|file| !is_replaced(file)).map(|file| file.bytes.0.len()).sum();
        let bytes = Theirs::read_file(path, MAX_BYTES.saturating_sub(held) as u64)?.into();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.files.retain(|file| !is_replaced(file));
        self.files.push(ExpectedFile { name, address, event, flip_y, bytes });
        Ok(())
    }
}

impl Query for Expectations {
    /// A file that cannot be decoded is an error.
    type Answer = Result<Differences, String>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        let (mut expected, mut room) = (Vec::new(), crate::capture::limits::OBSERVED_BYTES);
        for ExpectedFile { name, address, event, flip_y, bytes } in self.files {
            // Small files can hold large pictures, so their sum is checked while they are decoded.
            let decoded = Theirs::from_file(bytes.0.to_vec(), flip_y).and_then(|theirs| {
                room = room.checked_sub(theirs.bytes()).ok_or("the files together hold too many pixels")?;
                Ok(Arc::new(theirs))
            });
            match decoded {
                Ok(theirs) => expected.push(Expected { name, address, at: event.into(), theirs }),
                Err(cause) => return Ok(Err(format!("{name} cannot be read: {cause}"))),
            }
        }
        DifferencesQuery { until: Position::End, expected, tolerance: self.tolerance }.answer(replayer).map(Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::Capture;
    use crate::gpu::Device;
    use crate::replay::Settings;
    use crate::session::Session;

    #[test]
    fn a_frozen_session_still_finds_its_difference() {
        let text = include_str!("../../tests/sessions/v2-expectations.session.ron");
        let expectations = Session::parse(text, Path::new("")).unwrap().setup.expectations;
        assert_eq!(expectations.tolerance, Tolerance { steps: 3, float: Some(0.001) });
        let capture = Capture::from_bytes(include_bytes!("../../tests/samples/v1.pm4log")).unwrap();
        let found = Replayer::new(capture, Device::shared(), Settings::default()).ask(expectations).unwrap().unwrap();
        let [difference] = &found.differences[..] else { panic!("{} differences", found.differences.len()) };
        assert_eq!((difference.address.get(), difference.event), (0x30_0008, Some(EventId(0))));
    }
}
