//! The nodes that depend on position alone. They are evaluated once, and then read like state.

use super::{Graph, Id, Node};
use crate::ir::{Topology, Word};
use crate::machine::base::tasks::{each_task, split_columns};
use crate::machine::base::thresholds::Threshold;
use crate::machine::rules::arithmetic::{self, Side};
use fearless_simd::Level;
use std::ops::Range;

/// The processors that are evaluated together.
const PIECE: Threshold = Threshold::new(1024, 3);

/// By node.
pub fn find(graph: &Graph) -> Vec<bool> {
    let mut is_positional = Vec::new();
    for node in &graph.nodes {
        use Node::*;
        let is_state = matches!(node, Scalar(_) | Present(_) | Load { .. } | Gather { .. });
        is_positional.push(!is_state && node.operands().all(|operand| is_positional[operand]));
    }
    is_positional
}

/// The words of the `wanted` nodes at every processor. `None` if one of the `risks` fails anywhere,
/// even where its rule would not evaluate it, or if one of `fails` holds anywhere.
pub fn evaluate(
    graph: &Graph,
    topology: &Topology,
    wanted: &[Id],
    [risks, fails]: [&[Id]; 2],
) -> Option<Vec<Vec<Word>>> {
    let users = graph.users([wanted, risks, fails].concat().into_iter(), |_| false);
    let needed: Vec<Id> = (0..users.len()).filter(|&id| users[id] > 0).collect();
    let mut columns: Vec<_> = wanted.iter().map(|_| vec![0; topology.size()]).collect();
    let run = |(task, mut columns): (Range<usize>, Vec<&mut [Word]>)| {
        let mut values = vec![Vec::new(); users.len()];
        let piece = PIECE.get();
        for start in task.clone().step_by(piece) {
            for &id in &needed {
                let (earlier, out) = values.split_at_mut(id);
                out[0].resize(piece.min(task.end - start), 0);
                (!compute(graph, topology, id, start, earlier, &mut out[0])).then_some(())?;
            }
            fails.iter().all(|&id| !values[id].contains(&1)).then_some(())?;
            for (column, &id) in columns.iter_mut().zip(wanted) {
                column[start - task.start..][..values[id].len()].copy_from_slice(&values[id]);
            }
        }
        Some(())
    };
    let tasks = split_columns(&mut columns, if needed.is_empty() { 0 } else { topology.size() });
    each_task(tasks, run).into_iter().collect::<Option<()>>().map(|()| columns)
}

/// One node, from processor `start` on. Returns whether it fails.
fn compute(
    graph: &Graph,
    topology: &Topology,
    id: Id,
    start: usize,
    values: &[Vec<Word>],
    out: &mut [Word],
) -> bool {
    let level = Level::new();
    match graph.nodes[id] {
        Node::Const(word) => out.fill(word),
        Node::Here => out.iter_mut().zip(start..).for_each(|(out, node)| *out = node as Word),
        Node::Within(domain) => {
            let (runs, end) = (graph.domains[domain].runs(), start + out.len());
            let runs = &runs[runs.partition_point(|run| run.end as usize <= start)..];
            out.fill(0);
            for run in runs.iter().take_while(|run| (run.start as usize) < end) {
                out[(run.start as usize).max(start) - start..(run.end as usize).min(end) - start]
                    .fill(1);
            }
        }
        Node::Neighbour(nodes, link) => {
            arithmetic::neighbours(level, topology, out, &values[nodes], &vec![link; out.len()])
        }
        Node::Unary(op, a) => return arithmetic::unary(level, op, out, &values[a]),
        Node::Binary(op, a, b) => {
            let b = graph.value(b).map_or(Side::Lanes(&values[b]), Side::Uniform);
            return arithmetic::binary(level, op, out, Side::Lanes(&values[a]), b);
        }
        Node::Select(holds, a, b) => arithmetic::select(
            level,
            out,
            &values[holds],
            Side::Lanes(&values[a]),
            Side::Lanes(&values[b]),
        ),
        _ => unreachable!("the rest depend on the state"),
    }
    false
}
