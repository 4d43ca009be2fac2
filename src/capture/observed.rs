//! Lists a capture's observations: what an emulator's own GPU path had in memory. They never change the replay.

use super::{Address, Capture, CaptureError, Damage, Record, Records, Span, limits};

/// When an observation was made. Records are named by the byte offsets of their ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObservedPoint {
    /// Where its own record stands, which has only other observations between it and the record `since`.
    InOrder { since: u64 },
    /// Just after a packet of the submit record `submission`, if there was one.
    Tied { submission: Option<u64>, packet: Address },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObservedRecord {
    /// The address that was observed, and the size of the payload.
    pub span: Span,
    pub is_picture: bool,
    pub point: ObservedPoint,
    /// The byte offset of the record's end.
    pub end: u64,
}

impl Capture {
    /// The observations among the records that have been loaded, in order.
    pub fn observations(&self) -> Result<Vec<ObservedRecord>, CaptureError> {
        let (mut records, mut found) = (Records::new(self.clone()), Vec::new());
        let (mut submission, mut tie, mut since) = (None, None, records.offset());
        records.store_writes_from(0);
        while let Some(record) = records.read()? {
            match record {
                Record::Tie(packet) => tie = packet,
                Record::Observed { span, is_picture } => {
                    if found.len() as u64 == limits::OBSERVATIONS {
                        let damage = Damage::TooMany { what: "observations", limit: limits::OBSERVATIONS };
                        return Err(damage.at(records.offset()));
                    }
                    let tied = tie.take().map(|packet| ObservedPoint::Tied { submission, packet });
                    let point = tied.unwrap_or(ObservedPoint::InOrder { since });
                    found.push(ObservedRecord { span, is_picture, point, end: records.offset() });
                }
                Record::Submit { .. } => (submission, since) = (Some(records.offset()), records.offset()),
                _ => since = records.offset(),
            }
        }
        Ok(found)
    }

    pub fn observed_payload(&self, record: &ObservedRecord) -> Result<Vec<u8>, Damage> {
        let (found, limit) = (record.span.bytes, limits::OBSERVED_BYTES);
        if found > limit {
            return Err(Damage::TooLarge { what: "an observation", found, limit });
        }
        let mut payload = vec![0; found as usize];
        self.store().read(record.end - found, &mut payload).map(|()| payload).map_err(Damage::unreadable)
    }
}
