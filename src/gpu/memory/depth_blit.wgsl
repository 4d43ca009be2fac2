// Copies between a depth texture and a texture of floats, texel for texel.

@group(0) @binding(0) var depths: texture_depth_2d;
@group(0) @binding(1) var floats: texture_2d<f32>;

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn to_colour(@builtin(position) position: vec4f) -> @location(0) vec4f {
    return vec4f(textureLoad(depths, vec2u(position.xy), 0), 0.0, 0.0, 1.0);
}

@fragment
fn to_depth(@builtin(position) position: vec4f) -> @builtin(frag_depth) f32 {
    // A padded target is larger than its source.
    return textureLoad(floats, min(vec2u(position.xy), textureDimensions(floats) - 1u), 0).x;
}
