"""Shortest paths between two vertices, edges or faces, and the region between them.

The search is Dijkstra's, but relaxes a band of nodes in each round so that numpy has arrays to
work on (delta-stepping: Meyer and Sanders, 2003). It is kept between calls, so a cursor that moves
on only pays for the ground that is new. The costs of steps and the rules for them are Blender's, so
the path is Blender's too, unless several are equally short.
"""

from typing import NamedTuple

import numpy as np

from ..mesh.adjacency import Topology, components
from ..mesh.elements import EDGE, FACE, VERT, Kind
from ..numeric.arrays import Floats, Ints, Mask, distinct, gather, pair_keys
from ..numeric.derived import array_bytes
from ..numeric.progress import Task, scaled

_TINY = 1e-30
# A step costs its length times a factor, which rises from this on a straight to 2 at a right angle.
_STRAIGHT = 1.5


class PathOptions(NamedTuple):
    """The options of Blender's Pick Shortest Path that decide which elements a path has."""

    use_face_step: bool = False
    use_topology_distance: bool = False
    use_fill: bool = False
    skip: int = 0
    nth: int = 1
    offset: int = 0


class Path(NamedTuple):
    """All the elements that were `walked`, those of them to take, and the one that ends it."""

    walked: Ints
    taken: Ints
    last: int


def find_path(
    topology: Topology,
    kind: Kind,
    source: int,
    target: int,
    options: PathOptions,
    avoids_reached_vertices: bool,
) -> Task[Path]:
    """Find the path between two elements of one kind. With no way between, it is the target.

    With `avoids_reached_vertices`, the search never steps onto an edge whose far vertex it has
    reached already.
    """
    walked: Ints
    if source == target:
        walked = np.empty(0, np.int32)
    elif options.use_fill:
        walked = yield from _region(topology, kind, source, target)
    else:
        key = _SearchKey(
            kind,
            source,
            options.use_face_step,
            options.use_topology_distance,
            avoids_reached_vertices,
        )
        if options.use_face_step and kind != FACE:  # As in Blender, hidden faces are crossed too.
            topology = topology.with_hidden_faces()
        search: _Search | None = topology.derived.find("path search")
        if search is None or search.key != key:
            search = topology.derived.keep("path search", _Search(topology, key))
        walked = yield from search.path_to(topology, target)
    if not len(walked):
        return Path(np.array([target]), np.array([target]), target)
    if options.use_fill or not options.skip:
        return Path(walked, walked, target)
    # Blender's Checker Deselect, which counts from -1.
    steps = np.arange(len(walked)) - 1 + options.offset
    taken = walked[np.fmod(steps, options.skip + options.nth) >= options.skip]
    return Path(walked, taken, int(taken[-1]) if len(taken) else target)


class _SearchKey(NamedTuple):
    """All that a search depends on besides the mesh."""

    kind: Kind
    source: int
    steps_faces: bool
    counts_steps: bool
    avoids_reached_vertices: bool


class _Steps(NamedTuple):
    """Steps from one element to another over a junction that both touch. All arrays are (n,).

    For example, a path of edges goes from edge to edge over a vertex.
    """

    junction_kind: Kind
    starts: Ints
    junctions: Ints
    ends: Ints

    def only(self, is_kept: Mask) -> "_Steps":
        arrays = self.starts, self.junctions, self.ends
        return _Steps(self.junction_kind, *(array.compress(is_kept) for array in arrays))


class _Search:
    """The cheapest known way from one source to each element of its kind.

    The rounds do not depend on the target, so that among paths that tie the same one is found
    whatever was asked before.
    """

    def __init__(self, topology: Topology, key: _SearchKey) -> None:
        self.key = key
        count = topology.count(key.kind)
        self._costs = np.full(count, np.inf)
        self._previous = np.full(count, -1, np.int32)
        # For a path of edges: the cost of the cheapest edge at each vertex that has been relaxed.
        self._reached_at = np.full(topology.count(VERT) if key.kind == EDGE else 0, np.inf)
        self._costs[key.source] = 0
        self._frontier: Ints = np.array([key.source], np.int32)
        self._band = 0.0
        self._relaxed = 0

    @property
    def nbytes(self) -> int:
        return array_bytes(self)

    def path_to(self, topology: Topology, target: int) -> Task[Ints]:
        """Return the elements from the source to the target, or none if there is no way."""
        while len(self._frontier):
            costs = gather(self._costs, self._frontier)
            if self._costs[target] <= costs.min():
                break
            self._relax(topology, costs <= self._end_of_band(topology, costs))
            yield min(1.0, self._relaxed / len(self._costs))
        if self._costs[target] == np.inf:
            return np.empty(0, np.int32)
        path = [target]
        node = self._last_but_one(topology, target)
        while node >= 0:
            path.append(node)
            node = self._previous.item(node)
        return np.array(path[::-1], np.int32)

    def _end_of_band(self, topology: Topology, costs: Floats) -> float:
        """Return the highest cost that the next round relaxes, given those of the frontier.

        Where a path of edges may go depends on how it came. So an edge must wait until no other
        can offer it a cheaper way, which is sure below the cost of the cheapest step there is.
        """
        if self.key.kind != EDGE or self.key.steps_faces or self.key.counts_steps:
            return float(costs.min()) + self._band
        return float((costs + gather(_least_step_costs(topology), self._frontier)).min())

    def _relax(self, topology: Topology, is_due: Mask) -> None:
        """Take every step from the nodes of the frontier that are due."""
        nodes, reached = self._frontier[is_due], [self._frontier[~is_due]]
        self._relaxed += len(nodes)
        if self.key.kind == EDGE:
            for vertices in gather(topology.edges, nodes):
                np.minimum.at(self._reached_at, vertices, gather(self._costs, nodes))
        for steps in self._steps_from(topology, nodes):
            is_onward = gather(self._costs, steps.ends) > gather(self._costs, steps.starts)
            steps = steps.only(is_onward & gather(topology.is_shown[self.key.kind], steps.ends))
            if not len(steps.starts):
                continue
            costs = self._step_costs(topology, steps)
            if not self.key.counts_steps:
                self._band = float(costs.mean()) if np.isfinite(costs).all() else 0.0
            totals = gather(self._costs, steps.starts) + costs
            better = np.flatnonzero(totals < gather(self._costs, steps.ends))
            better = better[np.argsort(-totals[better], kind="stable")]  # The last write stays.
            improved = steps.ends[better]
            self._costs[improved], self._previous[improved] = totals[better], steps.starts[better]
            reached.append(improved)
        self._frontier = distinct(np.concatenate(reached))

    def _last_but_one(self, topology: Topology, target: int) -> int:
        """Return the element from which the path enters the target.

        The half step inside the last face has no length, which the search cannot allow for, since
        it serves any target. So compare the ways in again, walking backwards.
        """
        best = int(self._previous[target])
        if self.key.kind != FACE or self.key.counts_steps:
            return best
        least = self._costs[target]
        for steps in self._steps_from(topology, np.array([target])):
            steps = steps.only(self._costs[steps.ends] < self._costs[target])
            totals = self._costs[steps.ends] + self._step_costs(topology, steps, last_face=target)
            if len(totals) and totals.min() < least:
                best, least = int(steps.ends[totals.argmin()]), totals.min()
        return best

    def _steps_from(self, topology: Topology, nodes: Ints) -> list[_Steps]:
        """Return the steps that Blender allows from some nodes, by the kind of junction."""
        kind = self.key.kind
        if kind == EDGE and not self.key.steps_faces:
            return [self._along_edges(topology, nodes)]
        if kind == EDGE:  # Only an edge with no face goes on over its vertices.
            wires = nodes[topology.incidence(EDGE, FACE).counts[nodes] == 0]
            return [_steps_over(topology, EDGE, nodes, FACE), self._along_edges(topology, wires)]
        over_edges = _steps_over(topology, kind, nodes, EDGE)
        if not self.key.steps_faces:
            return [over_edges]
        if kind == VERT:
            return [over_edges, _steps_over(topology, VERT, nodes, FACE)]
        # Two faces that share an edge meet there, and not at its ends.
        over_vertices = _steps_over(topology, FACE, nodes, VERT)
        is_repeated = np.isin(
            pair_keys(over_vertices.starts, over_vertices.ends),
            pair_keys(over_edges.starts, over_edges.ends),
        )
        return [over_edges, over_vertices.only(~is_repeated)]

    def _along_edges(self, topology: Topology, edges: Ints) -> _Steps:
        """Return the steps from edges over the vertex by which the path has not come in."""
        starts, junctions = np.tile(edges, 2), gather(topology.edges, edges).ravel()
        previous = gather(self._previous, starts)
        is_onward = (previous < 0) | (gather(topology.edges, previous) != junctions).all(axis=0)
        starts, junctions = starts.compress(is_onward), junctions.compress(is_onward)
        places, ends = topology.incidence(VERT, EDGE).of(junctions)
        steps = _Steps(VERT, gather(starts, places), gather(junctions, places), ends)
        if not self.key.avoids_reached_vertices:
            return steps
        far = _other_ends(topology, steps.ends, steps.junctions)
        return steps.only(gather(self._reached_at, far) >= gather(self._costs, steps.starts))

    def _step_costs(self, topology: Topology, steps: _Steps, last_face: int = -1) -> Floats:
        """Return what each step costs: its length, and between edges or faces more for a turn."""
        if self.key.counts_steps:
            return np.ones(len(steps.starts))
        if self.key.kind == VERT:
            vertices = topology.centers(VERT)
            return _lengths(gather(vertices, steps.ends) - gather(vertices, steps.starts))
        start, pivot, end = _waypoints(topology, self.key.kind, steps)
        first, second = pivot - start, end - pivot
        first_length, second_length = _lengths(first), _lengths(second)
        cosines = np.abs(_dot(first, second)) / (first_length * second_length + _TINY)
        if self.key.kind == FACE:  # The half steps inside the first and the last face are free.
            first_length[(steps.starts == self.key.source) | (steps.starts == last_face)] = 0
            second_length[steps.ends == self.key.source] = 0
        return np.asarray((first_length + second_length) * (2 - (2 - _STRAIGHT) * np.sqrt(cosines)))


def _steps_over(topology: Topology, kind: Kind, nodes: Ints, junction_kind: Kind) -> _Steps:
    """Return all the steps from some elements over junctions of one kind."""
    starts, junctions = topology.incidence(kind, junction_kind).of(nodes)
    places, ends = topology.incidence(junction_kind, kind).of(junctions)
    return _Steps(
        junction_kind, gather(nodes, gather(starts, places)), gather(junctions, places), ends
    )


def _other_ends(topology: Topology, edges: Ints, vertices: Ints) -> Ints:
    """Return the vertex of each edge that is not the given one."""
    return np.asarray(topology.edges[0, edges] + topology.edges[1, edges] - vertices)


def _waypoints(topology: Topology, kind: Kind, steps: _Steps) -> tuple[Floats, Floats, Floats]:
    """Return the three (3, n) points between which Blender measures steps of edges or faces."""
    vertices = topology.centers(VERT)
    if kind == EDGE and steps.junction_kind == VERT:
        return (
            gather(vertices, _other_ends(topology, steps.starts, steps.junctions)),
            gather(vertices, steps.junctions),
            gather(vertices, _other_ends(topology, steps.ends, steps.junctions)),
        )
    centers = topology.derived.get("weighted centers", lambda: _weighted_centers(topology))
    if kind == EDGE:  # Odd as it is: over the first vertices of both edges, to the face's centre.
        return (
            gather(vertices, topology.edges[0, steps.starts]),
            gather(vertices, topology.edges[0, steps.ends]),
            gather(centers, steps.junctions),
        )
    start, end = gather(centers, steps.starts), gather(centers, steps.ends)
    if steps.junction_kind == VERT:
        return start, gather(vertices, steps.junctions), end
    shared = gather(vertices, topology.edges[:, steps.junctions])
    return start, _nearest_to_line(shared[:, 0], shared[:, 1], start, end), end


def _weighted_centers(topology: Topology) -> Floats:
    """Return the (3, face) centres in which each corner weighs as much as its two edges are long.

    That is the mean of the edges' middles, weighted by their lengths.
    """
    faces, count = topology.corner_faces, topology.face_count
    weights = gather(topology.edge_lengths, topology.corner_edges) + _TINY
    middles = topology.centers(EDGE)
    sums = [
        np.bincount(faces, gather(axis, topology.corner_edges) * weights, count) for axis in middles
    ]
    return np.asarray(np.array(sums) / np.maximum(np.bincount(faces, weights, count), _TINY))


def _least_step_costs(topology: Topology) -> Floats:
    """Return, for each edge, a cost that no step from it along the edges is below."""

    def build() -> Floats:
        lengths = np.nan_to_num(topology.edge_lengths)
        shortest = np.full(topology.count(VERT), np.inf)
        for vertices in topology.edges:
            np.minimum.at(shortest, vertices, lengths)
        return np.asarray(_STRAIGHT * (lengths + gather(shortest, topology.edges).min(axis=0)))

    return topology.derived.get("least step costs", build)


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(_dot(vectors, vectors)))


def _dot(one: Floats, other: Floats) -> Floats:
    """Return the (n,) dot products of (3, n) vectors."""
    products = one * other
    return np.asarray(products[0] + products[1] + products[2])


def _nearest_to_line(start: Floats, end: Floats, one: Floats, other: Floats) -> Floats:
    """Return the point of each segment that is nearest to a line through two points. All (3, n)."""
    along, line, offset = end - start, other - one, one - start
    line_square = _dot(line, line)
    shared = _dot(along, line)
    numerator = _dot(offset, along) * line_square - _dot(offset, line) * shared
    denominator = np.maximum(_dot(along, along) * line_square - shared**2, _TINY)
    return np.asarray(start + along * (numerator / denominator).clip(0, 1))


def _region(topology: Topology, kind: Kind, source: int, target: int) -> Task[Ints]:
    """Find the elements on all the paths that have the fewest edges, as Fill Region does."""
    ends = [np.array([source]), np.array([target])]
    if kind != VERT:
        ends = [topology.incidence(kind, VERT).of(end)[1] for end in ends]
    from_source = yield from scaled(_depths(topology, kind, ends[0], ends[1]), 0, 0.5)
    if from_source[ends[1]].min() < 0:
        return np.empty(0, np.int32)
    from_target = yield from scaled(_depths(topology, kind, ends[1], ends[0]), 0.5, 0.5)
    reached = np.flatnonzero((from_source >= 0) & (from_target >= 0))
    longest = max(1, from_target[ends[0]].max())
    is_inside = np.zeros(topology.count(VERT), bool)
    is_inside[reached[from_source[reached] + from_target[reached] <= longest]] = True
    _add_chains(topology, is_inside)
    vertices = np.flatnonzero(is_inside)
    if kind == VERT:
        return vertices
    elements = distinct(topology.incidence(VERT, kind).of(vertices)[1])
    places, corners = topology.incidence(kind, VERT).of(elements)
    outside = np.bincount(places, ~is_inside[corners], len(elements))
    # A quad or an n-gon may have one corner outside, which leaves fewer gaps.
    return elements[outside <= (np.bincount(places, minlength=len(elements)) > 3)]


def _is_in_chain(topology: Topology) -> Mask:
    """Flag the vertices that only divide an edge between two faces. Passing one is no step."""

    def build() -> Mask:
        is_in_chain = topology.incidence(VERT, EDGE).counts == 2
        face_counts = np.bincount(topology.corner_edges, minlength=topology.count(EDGE))
        is_in_chain[topology.edges[:, face_counts != 2]] = False
        return np.asarray(is_in_chain)

    return topology.derived.get("is in chain", build)


def _adjacent_vertices(topology: Topology, vertices: Ints) -> tuple[Ints, Ints]:
    """Return a pair for each edge at these vertices: the place in `vertices`, and the far end."""
    places, edges = topology.incidence(VERT, EDGE).of(vertices)
    return places, _other_ends(topology, edges, vertices[places])


def _depths(topology: Topology, kind: Kind, sources: Ints, goals: Ints) -> Task[Ints]:
    """Count the edges to each vertex, breadth first, until the goals are reached. Others get -1."""
    depths = np.full(topology.count(VERT), -1, np.int32)
    is_in_chain = _is_in_chain(topology)

    def step_from(vertices: Ints, depth: int) -> Ints:
        found = _adjacent_vertices(topology, vertices)[1]
        found = distinct(found[depths[found] < 0])
        depths[found] = depth
        return found

    def with_chains(vertices: Ints, depth: int) -> Ints:
        found = [vertices]
        while len(links := found[-1][is_in_chain[found[-1]]]):
            found.append(step_from(links, depth))
        return np.concatenate(found)

    depths[sources], depth, done = 0, 0, 0
    frontier = sources if kind == FACE else with_chains(sources, 0)
    while len(frontier) and (depth == 0 or depths[goals].min() < 0):
        depth = depth + 1
        done = done + len(frontier)
        frontier = with_chains(step_from(frontier, depth), depth)
        yield done / len(depths)
    return depths


def _add_chains(topology: Topology, is_inside: Mask) -> None:
    """Flag the vertices of each chain whose two ends are inside."""
    is_in_chain = _is_in_chain(topology)
    links = np.flatnonzero(is_in_chain)
    places, others = _adjacent_vertices(topology, links)
    is_end = ~is_in_chain[others]
    pairs = np.array([places[~is_end], links.searchsorted(others[~is_end])])
    chains = components(len(links), pairs)
    ends_inside = np.bincount(chains[places[is_end]], is_inside[others[is_end]], len(links))
    is_inside[links[ends_inside[chains] == 2]] = True
