// Each entry is a word's index in the target, and its value.
@group(0) @binding(0) var<storage, read> entries: array<vec2<u32>>;
@group(0) @binding(1) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(64)
fn scatter(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&entries) {
        words[entries[id.x].x] = entries[id.x].y;
    }
}
