//! Snapshots of the IR and the WGSL of small programs, and the validator on broken graphs.

use super::{STORE_V1, analyse, lift};
use crate::isa::WaveSize;
use crate::isa::micro::{Binary, Op, Type, Value};
use crate::refusal::Stage;
use crate::translate::flow::{BlockExit, FlowBlock};
use crate::translate::graph::{Graph, Node};
use crate::translate::structure::Construct;
use crate::translate::{Lifted, check};

const LOOP: &str = "v_mov_b32 v1, 1; s_mov_b32 s20, 0
    top: v_mul_lo_u32 v1, v1, v0; s_add_u32 s20, s20, 1; s_cmp_lt_u32 s20, s4; s_cbranch_scc1 top";

fn assert_snapshots(name: &str, stage: Stage, text: &str) {
    let lifted = Lifted::bare(analyse(text, stage, WaveSize::Wave32)).unwrap();
    let wgsl = lifted.translate_bare().unwrap().listing().unwrap().text;
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(format!("{name}_ir"), lifted.ir().text);
        insta::assert_snapshot!(format!("{name}_wgsl"), wgsl);
    });
}

#[test]
fn a_loop_carries_its_registers_in_phis() {
    assert_snapshots("loop", Stage::Compute, &format!("{LOOP}\n{STORE_V1}"));
}

#[test]
fn a_masked_sample_becomes_a_branch_and_its_descriptor_is_loaded_on_the_cpu() {
    let text = "s_load_dwordx8 s[20:27], s[0:1], 32; v_interp_p1_f32 v30, v0, attr0.x; v_interp_p2_f32 v30, v1, attr0.x
        v_cmp_lt_f32 vcc_lo, 0, v30; s_and_saveexec_b32 s30, vcc_lo; s_cbranch_execz end
        image_sample_lz v30, v30, s[20:27], s[4:7] dmask:1 dim:SQ_RSRC_IMG_1D
        end: s_mov_b32 exec_lo, s30; exp mrt0 v30, off, off, off done vm";
    assert_snapshots("sample", Stage::Pixel, text);
}

#[test]
fn a_vertex_fetch_is_a_buffer_load() {
    let text = "buffer_load_dwordx2 v[0:1], v5, s[8:11], 0 idxen; exp pos0 v0, v1, v0, v1 done";
    assert_snapshots("fetch", Stage::Vertex, text);
}

#[test]
fn a_read_of_another_lane_takes_wave_form() {
    assert_snapshots("shuffle", Stage::Compute, &format!("v_readlane_b32 s20, v0, 3; v_mov_b32 v1, s20; {STORE_V1}"));
}

fn looping() -> Lifted {
    lift(&format!("{LOOP}\n{STORE_V1}"), 8).unwrap()
}

#[test]
fn the_validator_rejects_broken_graphs() {
    let sound = looping().graph;
    assert_eq!(check::graph(&sound), Ok(()));
    let find = |wanted: fn(&Node) -> bool| sound.live().iter().find(|&value| wanted(sound.node(value))).unwrap();
    let phi = find(|node| matches!(node, Node::Phi(_)));
    let product = find(|node| matches!(node, Node::Pure(Op::Binary(Binary::Mul, ..))));
    let store = find(|node| matches!(node, Node::Ordered { .. }));
    let (body, before) = (sound.info(phi).block, FlowBlock(1));
    let rejects = |fault: &str, damage: &dyn Fn(&mut Graph)| {
        let mut graph = looping().graph;
        damage(&mut graph);
        let found = check::graph(&graph).unwrap_err();
        assert!(found.contains(fault), "{found}");
    };
    let replaced = |fault, value: Value, node: Node| rejects(fault, &|graph| graph.nodes[value.index()] = node.clone());
    replaced("does not dominate it", product, Node::Pure(Op::Binary(Binary::Mul, phi, store)));
    replaced("is not a Word", product, Node::Pure(Op::Binary(Binary::Mul, phi, Graph::TRUE)));
    replaced("should have removed", product, Node::Pure(Op::ReadScc));
    replaced("not the predecessors", phi, Node::Phi(vec![(body, product)]));
    replaced("does not dominate B0", phi, Node::Phi(vec![(before, product), (body, product)]));
    rejects("but gives a Word", &|graph| graph.info[store.index()].ty = Type::Bool);
    rejects("draw-uniform flag", &|graph| graph.info[product.index()].draw_uniform = true);
    rejects("lies outside", &|graph| graph.info[store.index()].block = body);
    rejects("is not a bool", &|graph| graph.conditions[body] = product);
    rejects("no branch", &|graph| graph.conditions[before] = Graph::TRUE);
    rejects("to no block", &|graph| graph.exits[before] = BlockExit::Jump(FlowBlock(99)));
}

#[test]
fn the_validator_rejects_a_broken_structure() {
    let fault = |damage: fn(&mut Vec<Construct>)| {
        let mut lifted = looping();
        damage(&mut lifted.structure.items);
        check::structure(&lifted.graph, &lifted.flow, &lifted.structure.items).err()
    };
    assert_eq!(fault(|_| {}), None);
    assert_eq!(fault(|items| items.push(Construct::Code(FlowBlock(2)))).unwrap(), "B1 is not written exactly once");
    assert_eq!(fault(|items| _ = items.remove(1)).unwrap(), "the edge from entry to B0 is not written exactly once");
    assert_eq!(fault(|items| items.push(Construct::Break)).unwrap(), "a Break is in no loop");
}
