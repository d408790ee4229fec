//! Command graphs. Nodes are numbered from 0, in the order in which they were added.

use super::args::{self, put_list, required};
use super::entry::entry;
use super::handle::{
    borrow, give, oxsycl_context, oxsycl_device, oxsycl_error, oxsycl_event,
    oxsycl_executable_graph, oxsycl_graph, oxsycl_handler, oxsycl_queue, put, share,
    share_optional, with_handler,
};
use crate::error;
use crate::queue::Graph;

/// The executable graph can be updated. Since 1.1.
pub const OXSYCL_FINALIZE_FLAG_UPDATABLE: u64 = 1;

/// Makes an empty command graph. It owns the kernel objects of its commands; the memory and the
/// buffers that they use must outlive its replays. No `flags` are defined, so pass 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_create(
    context: *const oxsycl_context,
    device: *const oxsycl_device,
    flags: u64,
    graph: Option<&mut *mut oxsycl_graph>,
) -> *mut oxsycl_error {
    entry(|| {
        args::flags(flags, 0, "graph")?;
        put(graph, "graph", || {
            Graph::new(share(context)?, &*borrow(device)?)
        })
    })
}

/// Gives an out-of-order queue that always records into the graph. Submit to it to add a node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_get_queue(
    graph: *const oxsycl_graph,
    queue: Option<&mut *mut oxsycl_queue>,
) -> *mut oxsycl_error {
    entry(|| put(queue, "queue", || Ok(borrow(graph)?.queue.clone())))
}

/// The queue's commands become nodes and do not run, until recording or the graph ends. Edges come
/// from events, buffers and the queue's order. The events only name nodes: a wait for one fails, and
/// a queue whose command depends on one begins to record too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_begin_recording(
    graph: *const oxsycl_graph,
    queue: *const oxsycl_queue,
) -> *mut oxsycl_error {
    entry(|| borrow(graph)?.begin_recording(&*borrow(queue)?))
}

/// Ends the queue's recording. A null `queue` ends it for every queue that records into the graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_end_recording(
    graph: *const oxsycl_graph,
    queue: *const oxsycl_queue,
) -> *mut oxsycl_error {
    entry(|| borrow(graph)?.end_recording(share_optional(queue)?.as_ref()))
}

/// Gives the graph that the queue records into, or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_queue_get_recording(
    queue: *const oxsycl_queue,
    graph: Option<&mut *mut oxsycl_graph>,
) -> *mut oxsycl_error {
    entry(|| {
        let graph = required(graph, "graph")?;
        *graph = borrow(queue)?
            .recording()
            .map_or(std::ptr::null_mut(), give);
        Ok(())
    })
}

/// Gives the graph and the node of a recorded command, from its event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_event_get_node(
    event: *const oxsycl_event,
    graph: Option<&mut *mut oxsycl_graph>,
    node: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        let outputs = (required(graph, "graph")?, required(node, "node")?);
        let (graph, node) = Graph::of_event(&*borrow(event)?).ok_or_else(|| {
            error!(
                Invalid,
                "the event is not that of a recorded command, or its graph has ended"
            )
        })?;
        (*outputs.0, *outputs.1) = (give(graph), node);
        Ok(())
    })
}

/// Node `to` runs after node `from`. An edge that would make a cycle is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_add_edge(
    graph: *const oxsycl_graph,
    from: usize,
    to: usize,
) -> *mut oxsycl_error {
    entry(|| borrow(graph)?.add_edge(from, to))
}

/// Gives the number of nodes. They are numbered from 0, in the order in which they were added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_get_node_count(
    graph: *const oxsycl_graph,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(count, "count")? = borrow(graph)?.node_count();
        Ok(())
    })
}

/// Gives the node's `oxsycl_node_kind`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_get_node_kind(
    graph: *const oxsycl_graph,
    node: usize,
    kind: Option<&mut u32>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(kind, "kind")? = borrow(graph)?.kind(node)? as u32;
        Ok(())
    })
}

/// Lists the nodes with an edge to this one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_get_predecessors(
    graph: *const oxsycl_graph,
    node: usize,
    items: *mut usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        put_list(
            borrow(graph)?.predecessors(node)?,
            |node| node,
            items,
            capacity,
            count,
        )
    })
}

/// Lists the nodes with an edge from this one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_get_successors(
    graph: *const oxsycl_graph,
    node: usize,
    items: *mut usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        put_list(
            borrow(graph)?.successors(node)?,
            |node| node,
            items,
            capacity,
            count,
        )
    })
}

/// Lists the nodes that have no successor. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_get_leaves(
    graph: *const oxsycl_graph,
    items: *mut usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| put_list(borrow(graph)?.leaves(), |node| node, items, capacity, count))
}

/// Makes an executable graph from the current nodes. It may outlive the graph, and later changes to
/// the graph reach it only through an update. `flags` are `OXSYCL_FINALIZE_FLAG_` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_finalize(
    graph: *const oxsycl_graph,
    flags: u64,
    executable: Option<&mut *mut oxsycl_executable_graph>,
) -> *mut oxsycl_error {
    entry(|| {
        let updatable = args::flags(flags, OXSYCL_FINALIZE_FLAG_UPDATABLE, "finalizing")? != 0;
        put(executable, "executable", || {
            borrow(graph)?.finalize(updatable)
        })
    })
}

/// The command replays the graph, after its earlier replays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_set_graph(
    handler: *mut oxsycl_handler,
    graph: *const oxsycl_executable_graph,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| handler.set_graph(share(graph)?))
}
