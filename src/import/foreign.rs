//! What is not read. Each is named, so that it is never decoded as something else.

use super::Input;

const SIGNATURES: [(&[u8], &str); 14] = [
    (
        b"PRGPCAP\0",
        "a prosper capture (.prgcap), which holds no PM4; `gpu_replay --dump-realized-shader` gives its code",
    ),
    (b"PRGBNDL\0", "a prosper bundle (.prgbundle), which holds no PM4"),
    (b"\x03\x02\x23\x07", "SPIR-V, not RDNA2 machine code"),
    (b"DXBC", "a Direct3D shader, not RDNA2 machine code"),
    (b"BC\xc0\xde", "LLVM bitcode, not RDNA2 machine code"),
    (b"RDOC\0\0\0\0", "a RenderDoc capture, which holds a graphics API's calls and no PM4"),
    (b"B00P", "a Radeon GPU Profiler capture, which is not read"),
    (b"AMD_RDF ", "a trace of AMD's developer tools, which is not read"),
    (b"\x89PNG\r\n\x1a\n", "a PNG picture, not code or commands"),
    (b"MZ\x90\0", "a Windows program, not RDNA2 machine code"),
    (b"\x1f\x8b\x08", "a gzip file; unpack it first"),
    (b"\xfd7zXZ\0", "an xz file; unpack it first"),
    (b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive; unpack it first"),
    (b"PK\x03\x04", "a zip archive; unpack it first"),
];

/// `start` has the file's first 8 bytes, or more.
pub fn by_signature(start: &[u8]) -> Option<&'static str> {
    SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)).map(|&(_, what)| what)
}

pub fn name(input: &Input) -> Option<&'static str> {
    let by_line = |line: &str| {
        let is_block = |key| line.starts_with(key) && line.contains("= {");
        match () {
            () if ["GCACONFIG", "DISCOVERY", "MMIO@", "VRAM@", "SYSRAM@", "RINGDATA"].into_iter().any(is_block) => {
                Some("a test log of umr, which is not read; a copy of a ring or a buffer's words is")
            }
            () if line.starts_with("------------------ ") && line.contains(" begin") => {
                Some("a command buffer as Mesa decodes it, which is not read; its words alone are")
            }
            () => None,
        }
    };
    let is_ps4_shader = || input.text.is_empty() && input.bytes.windows(7).any(|bytes| bytes == b"OrbShdr");
    by_signature(input.bytes)
        .or_else(|| input.text.lines().find_map(by_line))
        .or_else(|| is_ps4_shader().then_some("a PS4 shader, whose GCN code is not RDNA2"))
}
