// Smooths edges, adds the bloom, and maps the light to the display. The arguments are the size of a pixel.
.set centre, 8
.set at, 10
.set corners, 12
.set along, 16
.set colour, 20
.set other, 24
.set amount, 28

// The brightness at one corner of the pixel.
.macro corner index, x, y
    v_fma_f32 v[at], \x, s[argument], v[centre]
    v_fma_f32 v[at+1], \y, s[argument+1], v[centre+1]
    sample corners+\index, 1, at, own, clamped
    v_min_f32 v[corners+\index], 1.0, v[corners+\index]
.endm
// The light to one side along the edge, mapped into 0..1.
.macro side to, sign
    v_fma_f32 v[at], \sign, v[along], v[centre]
    v_fma_f32 v[at+1], \sign, v[along+1], v[centre+1]
    sample \to, 3, at, own, clamped
    each_with v_fmac_f32, \to, 0.9, 32
    each_with v_mul_f32, \to, -1.9, \to
    .irp i, 0, 1, 2
    v_exp_f32 v[\to+\i], v[\to+\i]
    .endr
.endm

    interpolate centre, 0, 2
    use_image BLOOM
    sample 32, 3, centre, image, clamped
    corner 0, -0.5, -0.5
    corner 1, 0.5, -0.5
    corner 2, -0.5, 0.5
    corner 3, 0.5, 0.5
    v_sub_f32 v[corners], v[corners], v[corners+3]
    v_sub_f32 v[corners+1], v[corners+2], v[corners+1]
    v_sub_f32 v[along], v[corners+1], v[corners]
    v_add_f32 v[along+1], v[corners+1], v[corners]
    v_max_f32_e64 v[amount], |v[along]|, |v[along+1]|
    v_add_f32 v[amount], 0.04, v[amount]
    v_rcp_f32 v[amount], v[amount]
    v_mul_f32 v[along], v[along], v[amount]
    v_mul_f32 v[along+1], v[along+1], v[amount]
    v_mul_f32 v[along], s[argument], v[along]
    v_mul_f32 v[along+1], s[argument+1], v[along+1]
    side colour, 0.7
    side other, -0.7
    each v_add_f32, colour, colour, other

// The corners of the picture are a little darker.
    v_add_f32 v[at], -0.5, v[centre]
    v_add_f32 v[at+1], -0.5, v[centre+1]
    v_mul_f32 v[amount], v[at], v[at]
    v_fmac_f32 v[amount], v[at+1], v[at+1]
    v_fma_f32 v[amount], v[amount], -0.6, 1.0
    .irp i, 0, 1, 2
    v_fma_f32 v[colour+\i], v[colour+\i], -0.5, 1.0
    .endr
    each_with v_mul_f32, colour, v[amount], colour
    output colour
