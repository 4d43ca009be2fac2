// Moves one plane between its tiled blocks and linear rows, both in the arena. `pm4::layout::LevelAddressing` is the model.

struct Plane {
    // The arena's offset of the plane's first block.
    origin: u32,
    // What the base, the mip tail and the slice toggle in every in-block offset.
    flipped: u32,
    element_bytes: u32,
    block_bytes: u32,
    block_log2: vec2u,
    extent: vec2u,
    blocks_in_row: u32,
    words_in_row: u32,
    // The arena's word at which the linear rows start.
    rows: u32,
    // For each bit of x and then of y, the in-block offset bits that it toggles.
    toggles: array<vec4u, 8>,
}

@group(0) @binding(0) var<uniform> plane: Plane;
@group(0) @binding(1) var<storage, read_write> arena: array<atomic<u32>>;

// The arena's offset of a byte of row `y`.
fn tiled_offset(byte: u32, y: u32) -> u32 {
    let x = byte / plane.element_bytes;
    var within = plane.flipped;
    for (var group = 0u; group < 4u; group++) {
        let bits = vec4u(0u, 1u, 2u, 3u) + 4u * group;
        let toggled = (((vec4u(x) >> bits) & vec4u(1u)) * plane.toggles[group])
            ^ (((vec4u(y) >> bits) & vec4u(1u)) * plane.toggles[group + 4u]);
        within ^= toggled.x ^ toggled.y ^ toggled.z ^ toggled.w;
    }
    let block = (y >> plane.block_log2.y) * plane.blocks_in_row + (x >> plane.block_log2.x);
    return plane.origin + block * plane.block_bytes + within + byte % plane.element_bytes;
}

// The end of the bytes that a word of a row holds; not past its start if the word lies outside the plane.
fn end_of(word: vec3u) -> u32 {
    return select(0u, min(word.x * 4u + 4u, plane.extent.x * plane.element_bytes), word.y < plane.extent.y);
}

fn piece_bytes() -> u32 {
    return min(plane.element_bytes, 4u);
}

@compute @workgroup_size(16, 4)
fn detile(@builtin(global_invocation_id) word: vec3u) {
    var value = 0u;
    for (var byte = word.x * 4u; byte < end_of(word); byte += piece_bytes()) {
        let at = tiled_offset(byte, word.y);
        value |= extractBits(atomicLoad(&arena[at / 4u]), at % 4u * 8u, piece_bytes() * 8u) << (byte % 4u * 8u);
        atomicStore(&arena[plane.rows + word.y * plane.words_in_row + word.x], value);
    }
}

@compute @workgroup_size(16, 4)
fn tile(@builtin(global_invocation_id) word: vec3u) {
    for (var byte = word.x * 4u; byte < end_of(word); byte += piece_bytes()) {
        let at = tiled_offset(byte, word.y);
        let linear = atomicLoad(&arena[plane.rows + word.y * plane.words_in_row + word.x]);
        let piece = extractBits(linear, byte % 4u * 8u, piece_bytes() * 8u);
        if plane.element_bytes >= 4u {
            atomicStore(&arena[at / 4u], piece);
        } else {
            // Other rows' elements may share the word.
            atomicAnd(&arena[at / 4u], insertBits(~0u, 0u, at % 4u * 8u, piece_bytes() * 8u));
            atomicOr(&arena[at / 4u], piece << (at % 4u * 8u));
        }
    }
}
