//! Tests of the reader, the writer and guest memory.

mod memory;
mod reading;

use super::{Address, CaptureWriter};

const BASE: Address = Address::new(0x8000_0010_0000);

fn written(records: impl FnOnce(&mut CaptureWriter<Vec<u8>>) -> std::io::Result<()>) -> Vec<u8> {
    let mut writer = CaptureWriter::new(Vec::new()).unwrap();
    records(&mut writer).unwrap();
    writer.finish().unwrap()
}
