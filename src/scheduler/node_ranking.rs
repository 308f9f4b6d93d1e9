//! Orders the nodes on which a slot can be woken or spawned, so that no update scans every node.

use std::collections::BTreeSet;

use super::capacity::NodeId;

/// Sorts a free slot before a prefetch queue, then an existing slot before a new one, and then the
/// node with the fewest jobs first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NodeRank {
    pub would_prefetch: bool,
    pub would_spawn: bool,
    pub busy_slot_count: usize,
}

#[derive(Default)]
pub(super) struct NodeRanking {
    /// Indexed by `NodeId`.
    ranks: Vec<Option<NodeRank>>,
    ranked_nodes: BTreeSet<(NodeRank, NodeId)>,
}

impl NodeRanking {
    /// `None` removes `node` from the ranking.
    pub fn set_rank(&mut self, node: NodeId, rank: Option<NodeRank>) {
        if self.ranks.len() <= node.0 {
            self.ranks.resize(node.0 + 1, None);
        }
        let old_rank = std::mem::replace(&mut self.ranks[node.0], rank);
        if old_rank != rank {
            if let Some(old_rank) = old_rank {
                self.ranked_nodes.remove(&(old_rank, node));
            }
            self.ranked_nodes.extend(rank.map(|rank| (rank, node)));
        }
    }

    pub fn list_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.ranked_nodes.iter().map(|&(_, node)| node)
    }
}
