// Paper that is lit from within: brightest where it faces the eye.
.set position, 8
.set normal, 11
.set coordinate, 14
.set colour, 16
.set amount, 20

    interpolate position, 0, 3
    interpolate normal, 1, 3
    interpolate coordinate, 2, 2
    each_scalar v_sub_f32, position, eye, position
    normalize position
    dot amount, position, normal
    v_mul_f32 v[amount], v[amount], v[amount]
    v_fmaak_f32 v[amount], 4.0, v[amount], 0.9
    sample colour, 3, coordinate, own, clamped
    each_with v_mul_f32, colour, v[amount], colour
    output colour
