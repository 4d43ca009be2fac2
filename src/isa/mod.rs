//! RDNA2 instructions: their encoding, their text and their meaning.
