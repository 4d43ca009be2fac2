.set ray, 8
.set colour, 12
.set cloud_colour, 16
.set at, 20
.set stars, 22
.set cloud, 26
.set amount, 27

    interpolate ray, 1, 3
    normalize ray
    use_image SKY
    sky colour, ray, v[ray+1]
    v_mul_f32 v[amount], 0.16, v[ray+1]
    sky cloud_colour, ray, v[amount]

// The sun's disc.
    dot_scalar amount, sun, ray
    v_add_f32 v[amount], -0.99982, v[amount]
    v_mul_f32_e64 v[amount], 24000.0, v[amount] clamp
    add_colour colour, v[amount], 9.0, 4.6, 1.4

// The star map is a stereographic projection. Stars fade towards the horizon.
    v_sub_f32 v[spare], 1.0, v[ray+2]
    v_rcp_f32 v[spare], v[spare]
    v_fma_f32 v[at], v[ray], v[spare], 0.5
    v_fma_f32 v[at+1], -v[ray+1], v[spare], 0.5
    use_image STARS
    sample stars, 3, at, image, clamped
    v_mul_f32 v[amount], v[ray+1], v[ray+1]
    v_mul_f32 v[amount], 14.0, v[amount]
    each_with v_fmac_f32, colour, v[amount], stars

// A flat layer of drifting cloud.
    v_add_f32_e64 v[spare], |v[ray+1]|, 0.06
    v_rcp_f32 v[spare], v[spare]
    v_mul_f32 v[at], v[ray], v[spare]
    v_mul_f32 v[at+1], v[ray+2], v[spare]
    v_mul_f32 v[at], 0.075, v[at]
    v_mul_f32 v[at+1], 0.15, v[at+1]
    v_mov_b32 v[spare], 0.008
    v_fmac_f32 v[at], s[time], v[spare]
    use_image NOISE
    sample cloud, 1, at, image, repeated
    v_fmac_f32 v[cloud], -0.22, v[ray+1]
    v_add_f32 v[cloud], -0.46, v[cloud]
    v_mul_f32_e64 v[cloud], 3.2, v[cloud] clamp
    mix colour, cloud_colour, v[cloud]
    output colour
