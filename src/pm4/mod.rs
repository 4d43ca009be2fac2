//! Packets, registers, descriptors, formats and surface layout.
