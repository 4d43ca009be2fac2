// Blurs the draw's own texture along the step in the arguments. With BRIGHT_ONLY, dim light is left out.
.set centre, 8
.set at, 10
.set texel, 12
.set sum, 16

.macro tap steps, weight
    v_fma_f32 v[at], \steps, s[argument], v[centre]
    v_fma_f32 v[at+1], \steps, s[argument+1], v[centre+1]
    sample texel, 3, at, own, clamped
    .ifdef BRIGHT_ONLY
    each_with v_add_f32, texel, -0.8, texel
    each_with v_max_f32, texel, 0, texel
    .endif
    each_with v_fmac_f32, sum, \weight, texel
.endm

    interpolate centre, 0, 2
    .irp i, 0, 1, 2
    v_mov_b32 v[sum+\i], 0
    .endr
    tap -4.0, 0.05
    tap -3.0, 0.08
    tap -2.0, 0.12
    tap -1.0, 0.16
    tap 0, 0.18
    tap 1.0, 0.16
    tap 2.0, 0.12
    tap 3.0, 0.08
    tap 4.0, 0.05
    output sum
