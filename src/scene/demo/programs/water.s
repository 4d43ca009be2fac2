// The draw's own texture is the reflection. The arguments are 1 / width and 1 / height of the target.
.set position, 8
.set ray, 12
.set at, 16
.set ripple, 18
.set nearness, 20
.set amount, 21
.set colour, 24

    interpolate position, 0, 3
    each_scalar v_subrev_f32, ray, eye, position
    normalize ray
    v_mov_b32 v[nearness], v[spare]

// Two layers of noise slide over each other, and bend the reflection.
    use_image NOISE
    v_mov_b32 v[amount], s[time]
    v_mul_f32 v[at], 0.09, v[position]
    v_mul_f32 v[at+1], 0.3, v[position+2]
    v_fmac_f32 v[at+1], 0.05, v[amount]
    sample ripple, 1, at, image, repeated
    v_mul_f32 v[at], 0.16, v[position]
    v_mul_f32 v[at+1], 0.55, v[position+2]
    v_fmac_f32 v[at+1], -0.07, v[amount]
    sample ripple+1, 1, at, image, repeated
    v_sub_f32 v[ripple], v[ripple], v[ripple+1]
    v_mul_f32 v[ripple], v[ripple], v[nearness]
    v_mul_f32 v[at], s[argument], v2
    v_mul_f32 v[at+1], s[argument+1], v3
    v_fmac_f32 v[at], 0.08, v[ripple]
    v_fmac_f32 v[at+1], 0.2, v[ripple]
    sample colour, 3, at, own, clamped

// Water reflects most at grazing angles.
    v_add_f32 v[amount], 1.0, v[ray+1]
    v_mul_f32 v[amount], v[amount], v[amount]
    v_fmac_f32 v[amount], 2.2, v[ripple]
    v_mul_f32 v[amount], 0.82, v[amount]
    each_with v_mul_f32, colour, v[amount], colour
    v_sub_f32 v[amount], 1.0, v[amount]
    add_colour colour, v[amount], 0.004, 0.014, 0.032
    output colour
