//! Primitive types, restart, the provoking vertex, culling and the vertex stages.

use super::*;

const FLAT: u32 = 1 << 10;
const PROVOKING_LAST: u32 = 1 << 19;

/// Draws flat into an 8 x 8 target, and gives each pixel's value as a digit, or a dot for 0.
fn picture(draw: impl FnOnce(&mut Scene)) -> Vec<String> {
    let mut scene = Scene::new();
    let target = scene.target(FLOAT, 8, 8);
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    scene.set(Register::SPI_PS_INPUT_CNTL_0, FLAT);
    draw(&mut scene);
    let digit = |value: &f32| char::from_digit(value.round() as u32, 16).filter(|&digit| digit != '0').unwrap_or('.');
    scene.replay().reds(&target).chunks(8).map(|row| row.iter().map(digit).collect()).collect()
}

/// The vertices at these places, numbered from 1.
fn numbered(places: &[[f32; 2]]) -> Vec<TestVertex> {
    (1..).zip(places).map(|(number, &place)| at(place, number as f32)).collect()
}

/// The top row and the bottom row, with the first vertex provoking and then with the last.
fn provoked(primitive: Primitive, places: &[[f32; 2]]) -> [String; 2] {
    [0, PROVOKING_LAST].map(|provoking| {
        let rows = picture(|scene| {
            scene.set_bits(Register::PA_SU_SC_MODE_CNTL, PROVOKING_LAST, provoking);
            scene.draw_vertices(primitive, &numbered(places));
        });
        format!("{} {}", rows[0], rows[7])
    })
}

const ZIGZAG: [[f32; 2]; 6] = [[0.0, 0.0], [0.0, 8.0], [4.0, 0.0], [4.0, 8.0], [8.0, 0.0], [8.0, 8.0]];

#[test]
fn triangles_take_flat_values_from_the_provoking_vertex() {
    let two = [[0.0, 0.0], [4.0, 0.0], [0.0, 8.0], [8.0, 8.0], [4.0, 8.0], [8.0, 0.0]];
    assert_eq!(provoked(Primitive::Triangles, &two), ["1111.... ....4444", "3333.... ....6666"]);
    assert_eq!(provoked(Primitive::TriangleStrip, &ZIGZAG), ["11113333 22224444", "33335555 44446666"]);
}

#[test]
fn fans_quads_and_polygons_provoke_as_opengl_says() {
    let round = [[0.0, 8.0], [0.0, 0.0], [4.0, 0.0], [8.0, 0.0], [8.0, 8.0]];
    let tops = |primitive| provoked(primitive, &round).map(|rows| rows[..7].to_owned());
    assert_eq!(tops(Primitive::TriangleFan), ["2222333", "3333444"]);
    assert_eq!(tops(Primitive::Polygon), ["1111111", "1111111"]);
    let quads = [0, 1, 3, 2, 2, 3, 5, 4].map(|index| ZIGZAG[index]);
    assert_eq!(provoked(Primitive::Quads, &quads), ["11115555 11115555", "44448888 44448888"]);
    assert_eq!(provoked(Primitive::QuadStrip, &ZIGZAG), ["11113333 11113333", "44446666 44446666"]);
}

#[test]
fn lines_join_as_their_type_says() {
    // Only the middle of each side is looked at, as rasterisers differ at the ends of a line.
    let sides = |primitive, provoking| {
        let rows = picture(|scene| {
            scene.set_bits(Register::PA_SU_SC_MODE_CNTL, PROVOKING_LAST, provoking);
            scene.draw_vertices(primitive, &numbered(&[[0.5, 0.5], [7.5, 0.5], [7.5, 7.5], [0.5, 7.5]]));
        });
        [&rows[0][4..5], &rows[4][7..], &rows[7][4..5], &rows[4][..1]].concat()
    };
    assert_eq!(sides(Primitive::Lines, 0), "1.3.");
    assert_eq!(sides(Primitive::LineStrip, 0), "123.");
    assert_eq!(sides(Primitive::LineLoop, 0), "1234");
    assert_eq!(sides(Primitive::LineLoop, PROVOKING_LAST), "2341");
    assert_eq!(sides(Primitive::LinesAdjacency, 0), ".2..");
    assert_eq!(sides(Primitive::LineStripAdjacency, PROVOKING_LAST), ".3..");
}

#[test]
fn adjacent_vertices_are_skipped() {
    let padded: Vec<_> = ZIGZAG.into_iter().flat_map(|place| [place, [99.0, 99.0]]).collect();
    assert_eq!(provoked(Primitive::TrianglesAdjacency, &padded[..6])[0], "1111.... ........");
    assert_eq!(provoked(Primitive::TriangleStripAdjacency, &padded)[0], "11115555 33337777");
}

#[test]
fn points_are_squares_and_rectangles_get_a_fourth_corner() {
    let rows = picture(|scene| {
        scene.set(Register::PA_SU_POINT_SIZE, 16 << 16 | 16);
        scene.draw_vertices(Primitive::Points, &[at([1.0, 1.0], 1.0), at([4.0, 2.0], 2.0)]);
        scene.set(Register::SPI_PS_INPUT_CNTL_0, 0);
        scene.draw_vertices(Primitive::Rectangles, &[at([2.0, 4.0], 0.0), at([2.0, 7.0], 3.0), at([7.0, 4.0], 5.0)]);
    });
    assert_eq!(rows, ["11......", "11.22...", "...22...", "........", "..12345.", "..23456.", "..34567.", "........"]);
}

#[test]
fn a_rectangle_has_its_right_angle_at_any_vertex_and_corner() {
    let corners = [[2.0, 4.0], [7.0, 4.0], [7.0, 7.0], [2.0, 7.0]].map(|[x, y]| at([x, y], x + y - 6.0));
    for missing in 0..4 {
        for order in [[1, 2, 3], [2, 3, 1], [3, 1, 2], [3, 2, 1]] {
            let rows = picture(|scene| {
                let indices = scene.upload(&order.map(|step: u32| (missing + step) % 4));
                scene.set(Register::SPI_PS_INPUT_CNTL_0, 0);
                scene.vertices(&corners);
                scene.draw_indexed(Primitive::Rectangles, indices, IndexFormat::U32, 3);
            });
            assert_eq!(rows[3..], ["........", "..12345.", "..23456.", "..34567.", "........"], "{missing} {order:?}");
        }
    }
}

#[test]
fn all_of_a_rectangle_takes_flat_values_from_the_provoking_vertex() {
    let places = [[0.0, 0.0], [8.0, 8.0], [0.0, 8.0]];
    assert_eq!(provoked(Primitive::Rectangles, &places), ["11111111 11111111", "33333333 33333333"]);
}

#[test]
fn primitive_type_7_is_a_rectangle() {
    let rows = picture(|scene| {
        scene.vertices(&numbered(&[[0.0, 0.0], [4.0, 0.0], [0.0, 8.0]]));
        scene.set(Register::VGT_PRIMITIVE_TYPE, 7);
        scene.packet(packets::DRAW_INDEX_AUTO, &[3, 2]);
    });
    assert_eq!(rows, ["1111...."; 8]);
}

#[test]
fn the_rule_says_which_clip_rectangles_a_pixel_must_be_in() {
    let first_rows = |rule| {
        let rows = picture(|scene| {
            scene.set_all(Register::PA_SC_CLIPRECT_RULE, &[rule, 1, 2 << 16 | 4, 1 << 16 | 3, 3 << 16 | 6, 0, 0, 0, 0]);
            fill(scene, [1.0; 4]);
        });
        rows[..3].join(" ")
    };
    assert_eq!(first_rows(0xaaaa), ".111.... .111.... ........");
    assert_eq!(first_rows(0b0110), ".111.... .11.11.. ...111..");
    assert_eq!(first_rows(0b1001), "1...1111 1..1..11 111...11");
    assert_eq!(first_rows(0), "........ ........ ........");
}

#[test]
fn the_guard_band_clips_triangles_and_the_discard_band_drops_points() {
    let first_rows = |band: f32| {
        let rows = picture(|scene| {
            scene.viewport([2, 0, 4, 8]);
            scene.set_floats(Register::PA_CL_GB_VERT_CLIP_ADJ, &[band; 4]);
            scene.draw_vertices(Primitive::Triangles, &numbered(&[[-99.0, 1.0], [99.0, 1.0], [4.0, -99.0]]));
            scene.set(Register::PA_SU_POINT_SIZE, 16 << 16 | 8);
            scene.draw_vertices(Primitive::Points, &numbered(&[[2.0, 1.5], [10.0, 1.5]]));
        });
        rows[..3].join(" ")
    };
    assert_eq!(first_rows(1.0), "..1111.. ..11.... ........");
    assert_eq!(first_rows(1.5), ".111111. ..11..22 ........");
}

#[test]
fn a_triangle_outside_the_discard_band_is_dropped_even_within_the_guard_band() {
    let rows = picture(|scene| {
        scene.viewport([0, 0, 4, 8]);
        scene.set_floats(Register::PA_CL_GB_HORZ_CLIP_ADJ, &[9.0, 1.0]);
        let triangle = |x: f32| [[x, 0.0], [x + 4.0, 0.0], [x, 99.0]];
        scene.draw_vertices(Primitive::Triangles, &numbered(&[triangle(6.0), triangle(12.0)].concat()));
    });
    assert_eq!(rows[0], "...11...");
}

#[test]
fn a_user_plane_that_only_culls_leaves_a_triangle_whole_or_drops_it() {
    let rows = picture(|scene| {
        scene.set_floats(Register::PA_CL_UCP_0_X, &[-1.0, 0.0, 0.0, -0.5]);
        scene.set_bits(Register::PA_CL_CLIP_CNTL, 1 << 17 | 1, 1 << 17 | 1);
        scene.draw_vertices(Primitive::TriangleStrip, &numbered(&ZIGZAG));
    });
    assert_eq!([&rows[0], &rows[7]], ["1111....", "2222...."]);
}

#[test]
fn restart_ends_a_strip_for_each_index_size() {
    let places = [[0.0, 0.0], [0.0, 8.0], [2.0, 0.0], [2.0, 8.0], [6.0, 0.0], [6.0, 8.0], [8.0, 0.0], [8.0, 8.0]];
    for (format, restart) in
        [(IndexFormat::U8, 0xff), (IndexFormat::U16, 0xffff), (IndexFormat::U16, 77), (IndexFormat::U32, !0)]
    {
        let rows = picture(|scene| {
            let indices = [0, 1, 2, 3, restart, 4, 5, 6, 7u32].map(u32::to_le_bytes);
            let packed: Vec<_> = indices.iter().flat_map(|index| &index[..format.bytes() as usize]).copied().collect();
            let address = scene.upload(&packed);
            scene.set(Register::GE_MULTI_PRIM_IB_RESET_EN, 1);
            scene.set(Register::VGT_MULTI_PRIM_IB_RESET_INDX, restart);
            scene.vertices(&numbered(&places));
            scene.draw_indexed(Primitive::TriangleStrip, address, format, 9);
        });
        assert_eq!([&rows[0], &rows[7]], ["11....55", "22....66"], "{format:?} {restart:#x}");
    }
}

#[test]
fn every_triangle_of_a_strip_faces_the_same_way() {
    let undrawn = |mode| {
        let rows = picture(|scene| {
            scene.set(Register::PA_SU_SC_MODE_CNTL, mode);
            scene.draw_vertices(Primitive::TriangleStrip, &numbered(&ZIGZAG));
        });
        rows.concat().matches('.').count()
    };
    let (cull_front, cull_back, clockwise) = (1, 2, 4);
    let modes = [cull_back, cull_back | PROVOKING_LAST, cull_front, cull_back | clockwise, cull_front | cull_back];
    assert_eq!(modes.map(undrawn), [0, 0, 64, 64, 64]);
}

#[test]
fn a_legacy_vertex_program_gets_its_index_and_instance() {
    let rows = picture(|scene| {
        let vertices = scene.upload(&[at([0.5, 0.5], 1.0), at([2.5, 0.5], 5.0)]);
        let program = "
            buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen
            buffer_load_dword v8, v0, s[0:3], 0 idxen offset:16
            v_cvt_f32_u32 v3, v3
            s_waitcnt vmcnt(0)
            v_fmac_f32 v5, 0.25, v3
            v_add_f32 v8, v8, v3
            exp pos0 v4, v5, v6, v7 done
            exp param0 v8, v8, v8, v8";
        scene.legacy_vertex_program(program, &descriptors::records(vertices, 32, 2));
        scene.instances(3);
        scene.draw(Primitive::Points, 2);
    });
    assert_eq!(rows[..4], ["1.5.....", "2.6.....", "3.7.....", "........"]);
}

#[test]
fn a_user_plane_and_the_scissor_cut_a_draw() {
    let rows = picture(|scene| {
        scene.set_floats(Register::PA_CL_UCP_0_X.plus(4), &[-1.0, 0.0, 0.0, 0.25]);
        scene.set_bits(Register::PA_CL_CLIP_CNTL, 2, 2);
        scene.set_all(Register::PA_SC_GENERIC_SCISSOR_TL, &[1 << 16 | 2, 2 << 16 | 8]);
        fill(scene, [1.0; 4]);
    });
    assert_eq!(rows[..3], ["........", "..111...", "........"]);
}

#[test]
fn a_pixel_program_gets_true_barycentrics_and_each_vertex_of_an_attribute() {
    let mut scene = Scene::new();
    let target = scene.target(FLOATS, 8, 8);
    let program =
        "v_interp_mov_f32 v2, p10, attr0.x; v_interp_mov_f32 v3, p20, attr0.x; exp mrt0 v0, v1, v2, v3 done vm";
    scene.pixel_program(program, &[]);
    scene.draw_vertices(Primitive::Triangles, &[at([0.0, 0.0], 1.0), at([8.0, 0.0], 3.0), at([0.0, 8.0], 7.0)]);
    let mut replayed = scene.replay();
    assert_near(&replayed.texels(&target)[8 + 2], &[2.5 / 8.0, 1.5 / 8.0, 2.0, 6.0], 1e-6);
    assert_eq!(replayed.notes(), [""; 0]);
}

#[test]
fn weights_that_the_program_computes_give_the_same_value_as_equal_barycentrics() {
    let mut scene = Scene::new();
    let target = scene.target(FLOAT, 64, 64);
    let program = "
        v_mul_f32 v5, s0, v0; v_mul_f32 v6, s0, v1
        v_interp_p1_f32 v7, v0, attr0.x; v_interp_p2_f32 v7, v1, attr0.x
        v_interp_p1_f32 v8, v5, attr0.x; v_interp_p2_f32 v8, v6, attr0.x
        v_cmp_eq_f32 v7, v8; v_cndmask_b32 v0, 0, 1.0; exp mrt0 v0, v0, v0, v0 done vm";
    scene.pixel_program(program, &[1f32.to_bits()]);
    scene.draw_vertices(Primitive::Triangles, &[at([-0.7, -0.3], 0.1), at([19.3, 0.0], 3.7), at([0.0, 23.9], -7.3)]);
    assert_eq!(scene.replay().reds(&target), [1.0; 64 * 64]);
}

#[test]
fn all_32_attributes_reach_the_pixel_program() {
    let corners = [at([0.0, 0.5], 1.0), at([8.0, 0.5], 3.0), at([0.0, 8.5], 7.0)];
    let point = [at([2.5, 0.5], 1.0)];
    for (primitive, vertices, pixel, value) in [
        (Primitive::Triangles, &corners[..], 8 + 2, 1.0 + 2.0 * 2.5 / 8.0 + 6.0 / 8.0),
        (Primitive::Rectangles, &corners, 7 * 8 + 6, 1.0 + 2.0 * 6.5 / 8.0 + 6.0 * 7.0 / 8.0),
        (Primitive::Lines, &corners[..2], 2, 1.0 + 2.0 * 2.5 / 8.0),
        (Primitive::Points, &point, 2, 1.0),
    ] {
        let mut scene = Scene::new();
        let target = scene.target(FLOATS, 8, 8);
        let sums = (0..30).map(|n| {
            format!("v_interp_p1_f32 v5, v0, attr{n}.x; v_interp_p2_f32 v5, v1, attr{n}.x; v_add_f32 v6, v6, v5")
        });
        let last =
            "v_interp_mov_f32 v7, p0, attr30.x; v_interp_p1_f32 v8, v0, attr31.x; v_interp_p2_f32 v8, v1, attr31.x";
        let sums = sums.collect::<Vec<_>>().join("\n");
        scene.pixel_program(&format!("v_mov_b32 v6, 0\n{sums}\n{last}\nexp mrt0 v5, v6, v7, v8 done vm"), &[]);
        scene.set(Register::SPI_PS_IN_CONTROL, 1 << 15 | 32);
        scene.set_all(
            Register::SPI_PS_INPUT_CNTL_0,
            &Vec::from_iter((0..32).map(|n| n | if n == 30 { FLAT } else { 0 })),
        );
        let exports = (1..32).map(|n| format!("v_add_f32 v10, 1.0, v10; exp param{n} v10, v11, v12, v13"));
        let buffer = descriptors::records(scene.upload(vertices), size_of::<TestVertex>() as u32, 3);
        scene.vertex_program(
            &format!("{}; {}", programs::FETCH_VERTEX, exports.collect::<Vec<_>>().join("; ")),
            &buffer,
        );
        scene.draw(primitive, vertices.len() as u32);
        let mut replayed = scene.replay();
        let expected = [value + 29.0, 30.0 * value + 435.0, 31.0, value + 31.0];
        assert_near(&replayed.texels(&target)[pixel], &expected, 1e-3);
        assert_eq!(replayed.notes(), [""; 0], "{primitive:?}");
    }
}

#[test]
fn a_wide_line_reaches_out_along_the_axis_that_it_moves_less_on() {
    let mut scene = Scene::new();
    let target = scene.target(FLOAT, 8, 8);
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    scene.set(Register::PA_SU_LINE_CNTL, 3 * 8);
    scene.draw_vertices(Primitive::Lines, &[at([6.0, 2.5], 1.0), at([1.0, 2.5], 1.0)]);
    let covered = (0..64).map(|index| f32::from((1..6).contains(&(index % 8)) && (1..4).contains(&(index / 8))));
    assert_near(&scene.replay().reds(&target), &Vec::from_iter(covered), 1e-6);
}
