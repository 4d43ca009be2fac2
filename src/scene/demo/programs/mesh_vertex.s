// User data: the V#s of the view, positions, normals and texture coordinates; then a place, a scale, an angle about
// the vertical in turns, and a further angle for each instance.
.set position, 10
.set normal, 14
.set coordinate, 18
.set sine, 20
.set cosine, 21
.set clip, 24
.set shadow, 28

.macro turn a
    v_mul_f32 v[spare], v[sine], v[\a]
    v_mul_f32 v[\a], v[cosine], v[\a]
    v_fmac_f32 v[\a], v[sine], v[\a+2]
    v_fma_f32 v[\a+2], v[cosine], v[\a+2], -v[spare]
.endm

    buffer_load_format_xyz v[position:position+2], v5, s[12:15], 0 idxen
    buffer_load_format_xyz v[normal:normal+2], v5, s[16:19], 0 idxen
    buffer_load_format_xy v[coordinate:coordinate+1], v5, s[20:23], 0 idxen
    s_buffer_load_dwordx16 s[32:47], s[8:11], VIEW_MATRIX
    s_buffer_load_dwordx16 s[48:63], s[8:11], SHADOW_MATRIX
    v_cvt_f32_u32 v[cosine], v8
    v_fma_f32 v[cosine], v[cosine], s29, s28
    v_sin_f32 v[sine], v[cosine]
    v_cos_f32 v[cosine], v[cosine]
    s_waitcnt vmcnt(0) lgkmcnt(0)
    turn position
    turn normal
    each_with v_mul_f32, position, s27, position
    each_scalar v_add_f32, position, 24, position
    transform clip, 32, position
    transform shadow, 48, position
    exp pos0 v[clip], v[clip+1], v[clip+2], v[clip+3] done
    exp param0 v[position], v[position+1], v[position+2], off
    exp param1 v[normal], v[normal+1], v[normal+2], off
    exp param2 v[coordinate], v[coordinate+1], off, off
    exp param3 v[shadow], v[shadow+1], v[shadow+2], off
