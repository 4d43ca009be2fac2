//! Checks the invariants of the SSA graph and of its structure. Builds with debug assertions do so after every pass.

use super::flow::{BlockExit, Flow, FlowBlock};
use super::graph::{Graph, Node, ValueInfo, cpu_can_compute};
use super::structure::Construct;
use crate::isa::micro::{Binary, Op, Type, Unary, Value};

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

pub fn after(pass: &str, check: impl FnOnce() -> Result<(), String>) {
    debug_assert_eq!(check(), Ok(()), "the IR is invalid after {pass}");
}

pub fn graph(graph: &Graph) -> Result<(), String> {
    for (exit, block) in graph.exits.0.iter().zip((0..).map(FlowBlock)) {
        let exists = |target: FlowBlock| (1..graph.exits.0.len()).contains(&(target.0 as usize));
        require!(exit.targets().all(exists), "{block} branches to the entry or to no block");
    }
    let flow = Flow::new(&graph.exits);
    for value in graph.values() {
        node(graph, &flow, value).map_err(|fault| format!("%{} = {:?}: {fault}", value.0, graph.node(value)))?;
    }
    for &block in &flow.order {
        let condition = graph.conditions[block];
        let branches = matches!(graph.exits[block], BlockExit::Branch { .. });
        require!(branches || condition == Graph::FALSE, "{block} has a condition and no branch");
        require!(is_available(graph, &flow, condition, block), "the condition of {block} does not dominate it");
        require!(graph.info(condition).ty == Type::Bool, "the condition of {block} is not a bool");
    }
    Ok(())
}

fn is_available(graph: &Graph, flow: &Flow, value: Value, user: FlowBlock) -> bool {
    graph.info.get(value.index()).is_some_and(|info| info.draw_uniform || flow.dominates(info.block, user))
}

fn node(graph: &Graph, flow: &Flow, value: Value) -> Result<(), String> {
    let (node, ValueInfo { ty, block, draw_uniform, .. }) = (graph.node(value), graph.info(value));
    require!(draw_uniform || graph.blocks[block].contains(&value.0), "it lies outside {block}");
    let mut operands = Vec::new();
    node.for_each_operand(|operand| operands.push(operand));
    if let Node::Phi(incoming) = node {
        let (mut from, mut wanted) =
            (Vec::from_iter(incoming.iter().map(|edge| edge.0)), flow.predecessors[block].clone());
        from.sort_unstable();
        wanted.sort_unstable();
        require!(from == wanted, "its edges are not the predecessors of {block}");
        for &(from, operand) in incoming {
            require!(is_available(graph, flow, operand, from), "%{} does not dominate {from}", operand.0);
        }
    } else {
        for &operand in &operands {
            require!(
                operand < value && is_available(graph, flow, operand, block),
                "%{} does not dominate it",
                operand.0
            );
        }
    }
    let (wanted, result) = signature(graph, node, ty, operands.len()).ok_or("lifting should have removed it")?;
    require!(ty == result, "it is a {ty:?}, but gives a {result:?}");
    for (&operand, wanted) in operands.iter().zip(wanted) {
        let fits = operand == Graph::UNDEFINED || graph.info(operand).ty == wanted;
        require!(fits, "%{} is not a {wanted:?}", operand.0);
    }
    let is_uniform =
        ty != Type::Double && cpu_can_compute(node) && operands.iter().all(|&it| graph.is_draw_uniform(it));
    require!(draw_uniform == is_uniform, "its draw-uniform flag is wrong");
    Ok(())
}

/// The types of a node's operands and of its result. `own` is the type that the graph gives the node.
fn signature(graph: &Graph, node: &Node, own: Type, count: usize) -> Option<(Vec<Type>, Type)> {
    use Type::{Bool, Double, Word};
    let all = |operand, result| (vec![operand; count], result);
    let bits = if own == Bool { Bool } else { Word };
    Some(match *node {
        Node::Pure(Op::Bool(_)) => all(Bool, Bool),
        Node::Pure(Op::Unary(op, _)) => {
            use Unary::*;
            let operand = match op {
                Not => bits,
                DToF | DToSigned | DToUnsigned | DLow | DHigh | DFloor | DCeil | DTrunc | DRoundEven | DSqrt => Double,
                _ => Word,
            };
            all(operand, op.result(operand))
        }
        Node::Pure(Op::Binary(op, a, _)) => {
            use Binary::*;
            let operand = match op {
                And | Or | Xor => bits,
                Equal if graph.info(a).ty == Bool => Bool,
                DAdd | DMul | DDiv | DEqual | DLess | DLessEqual => Double,
                _ => Word,
            };
            all(operand, op.result(operand))
        }
        Node::Pure(Op::Ternary(op, ..)) => all(op.result(), op.result()),
        Node::Pure(Op::Select(..)) => (vec![Bool, own, own], own),
        Node::Pure(Op::Shuffle { .. } | Op::QuadShuffle { .. }) => (vec![bits, Word], bits),
        Node::Pure(Op::LaneBit(..)) => all(Word, Bool),
        Node::Pure(Op::Ballot(..)) | Node::Mask(_) => all(Bool, Word),
        Node::Pure(
            Op::Word(_) | Op::Extract(..) | Op::CodeAddress { .. } | Op::Lane | Op::Load { .. } | Op::Image(_),
        )
        | Node::Pure(Op::Interpolate { .. } | Op::Parameter { .. })
        | Node::FirstLane { .. }
        | Node::Derivative { .. }
        | Node::Undefined => all(Word, Word),
        Node::Pure(_) => return None,
        Node::Ordered { ref op, .. } => {
            let mut operands = Vec::new();
            op.for_each_operand(|_| operands.push(Word));
            operands.push(Bool);
            (operands, Word)
        }
        Node::Input(input) => all(Word, input.ty()),
        Node::Phi(_) | Node::OtherLane => all(own, own),
    })
}

/// Checks that the constructs hold each reachable block and each of its edges exactly once.
pub fn structure(graph: &Graph, flow: &Flow, items: &[Construct]) -> Result<(), String> {
    let (mut found, mut wanted) = (Vec::new(), Vec::new());
    collect(items, false, &mut found)?;
    for &block in &flow.order {
        wanted.extend(graph.exits[block].targets().map(Some).chain([None]).map(|to| (block, to)));
    }
    found.sort_unstable();
    wanted.sort_unstable();
    let differs = |&index: &usize| found.get(index) != wanted.get(index);
    let first = (0..found.len().max(wanted.len())).find(differs);
    match first.and_then(|index| found.get(index).into_iter().chain(wanted.get(index)).min()) {
        Some((block, None)) => Err(format!("{block} is not written exactly once")),
        Some((from, Some(to))) => Err(format!("the edge from {from} to {to} is not written exactly once")),
        None => Ok(()),
    }
}

/// Lists each block's code as `(block, None)`, and each edge as `(from, Some(to))`.
fn collect(items: &[Construct], in_loop: bool, found: &mut Vec<(FlowBlock, Option<FlowBlock>)>) -> Result<(), String> {
    for item in items {
        match item {
            Construct::Code(block) => found.push((*block, None)),
            Construct::Edge { from, to } => found.push((*from, Some(*to))),
            Construct::Branch { taken, not_taken, .. } => {
                collect(taken, in_loop, found)?;
                collect(not_taken, in_loop, found)?;
            }
            Construct::Loop(body) | Construct::Repeat { body, .. } => collect(body, true, found)?,
            Construct::When { body, .. } | Construct::Lockstep { body, .. } => collect(body, in_loop, found)?,
            Construct::Break | Construct::Continue => require!(in_loop, "a {item:?} is in no loop"),
            Construct::End => {}
        }
    }
    Ok(())
}
