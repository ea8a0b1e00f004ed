"""Shortest paths between two vertices, edges or faces, and the region between them.

The search is Dijkstra's, but relaxes a band of nodes in each round so that numpy has arrays to
work on (delta-stepping: Meyer and Sanders, 2003). It is kept between calls, so a cursor that moves
on only pays for the ground that is new.
"""

from typing import NamedTuple

import numpy as np

from ..mesh.adjacency import Topology, components
from ..mesh.elements import EDGE, FACE, VERT, Kind
from ..numeric.arrays import Floats, Ints, Mask, distinct, gather
from ..numeric.derived import array_bytes
from ..numeric.progress import Task, scaled

_TINY = 1e-30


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
    topology: Topology, kind: Kind, source: int, target: int, options: PathOptions
) -> Task[Path]:
    """Find the path between two elements of one kind. With no way between, it is the target."""
    walked: Ints
    if source == target:
        walked = np.empty(0, np.int32)
    elif options.use_fill:
        walked = yield from _region(topology, kind, source, target)
    else:
        key = kind, source, options.use_face_step, options.use_topology_distance
        search: _Search | None = topology.derived.find("path search")
        if search is None or search.key != key:
            search = topology.derived.keep("path search", _Search(topology, *key))
        walked = yield from search.path_to(topology, target)
    if not len(walked):
        return Path(np.array([target]), np.array([target]), target)
    if options.use_fill or not options.skip:
        return Path(walked, walked, target)
    # Blender's Checker Deselect, which counts from -1.
    steps = np.arange(len(walked)) - 1 + options.offset
    taken = walked[np.fmod(steps, options.skip + options.nth) >= options.skip]
    return Path(walked, taken, int(taken[-1]) if len(taken) else target)


class _Search:
    """The cheapest known way from one source to each element of its kind.

    A step goes from one element to another over a junction that both touch: for example from edge
    to edge over a vertex. The rounds do not depend on the target, so that among paths that tie the
    same one is found whatever was asked before.
    """

    def __init__(
        self, topology: Topology, kind: Kind, source: int, steps_faces: bool, counts_steps: bool
    ) -> None:
        self.key = kind, source, steps_faces, counts_steps
        self._kind = kind
        self._counts_steps = counts_steps
        plain = {VERT: [EDGE], EDGE: [VERT], FACE: [EDGE]}
        over_faces = {VERT: [EDGE, FACE], EDGE: [FACE, VERT], FACE: [EDGE, VERT]}
        self._junction_kinds = (over_faces if steps_faces else plain)[kind]
        self._steps_faces = steps_faces
        count = topology.count(kind)
        self._costs = np.full(count, np.inf)
        self._previous = np.full(count, -1, np.int32)
        self._entered_by = np.full(count, -1, np.int32)
        self._costs[source] = 0
        self._frontier: Ints = np.array([source], np.int32)
        self._band = 0.0
        self._relaxed = 0

    @property
    def nbytes(self) -> int:
        return array_bytes(self)

    def path_to(self, topology: Topology, target: int) -> Task[Ints]:
        """Return the elements from the source to the target, or none if there is no way."""
        while len(self._frontier):
            costs = gather(self._costs, self._frontier)
            if self._costs[target] <= (least := costs.min()):
                break
            self._relax(topology, costs <= least + self._band)
            yield min(1.0, self._relaxed / len(self._costs))
        path = []
        node = target if self._costs[target] < np.inf else -1
        while node >= 0:
            path.append(node)
            node = self._previous.item(node)
        return np.array(path[::-1], np.int32)

    def _relax(self, topology: Topology, is_due: Mask) -> None:
        """Take every step from the nodes of the frontier that are due."""
        nodes, reached = self._frontier[is_due], [self._frontier[~is_due]]
        self._relaxed += len(nodes)
        for number, junction_kind in enumerate(self._junction_kinds):
            starts, junctions, ends = self._steps_from(topology, nodes, junction_kind, number)
            if not len(starts):
                continue
            steps = self._step_costs(topology, junction_kind, starts, junctions, ends)
            self._band = float(steps.mean()) if np.isfinite(steps).all() else 0.0
            totals = gather(self._costs, starts) + steps
            better = np.flatnonzero(totals < gather(self._costs, ends))
            better = better[np.argsort(-totals[better], kind="stable")]  # The last write stays.
            improved = ends[better]
            self._costs[improved], self._previous[improved] = totals[better], starts[better]
            self._entered_by[improved] = 2 * junctions[better] + number
            reached.append(improved)
        self._frontier = distinct(np.concatenate(reached))

    def _steps_from(
        self, topology: Topology, nodes: Ints, junction_kind: Kind, number: int
    ) -> tuple[Ints, Ints, Ints]:
        """Return the start, the junction and the end of each step that could be an improvement."""
        if self._steps_faces and (self._kind, junction_kind) == (EDGE, VERT):
            nodes = nodes[topology.incidence(EDGE, FACE).counts[nodes] == 0]  # Only wires turn.
        places, junctions = topology.incidence(self._kind, junction_kind).of(nodes)
        starts = gather(nodes, places)
        # Leaving by the junction that it came in by would give the path a spur.
        is_onward = gather(self._entered_by, starts) != 2 * junctions + number
        starts = starts.compress(is_onward)
        junctions = junctions.compress(is_onward)
        places, ends = topology.incidence(junction_kind, self._kind).of(junctions)
        starts = gather(starts, places)
        useful = np.flatnonzero(gather(self._costs, ends) > gather(self._costs, starts))
        return gather(starts, useful), gather(junctions, places[useful]), gather(ends, useful)

    def _step_costs(
        self, topology: Topology, junction_kind: Kind, starts: Ints, junctions: Ints, ends: Ints
    ) -> Floats:
        """Return each step's length. Between edges and faces a turn costs extra, as in Blender."""
        if self._counts_steps:
            return np.ones(len(starts))
        centers = topology.centers(self._kind)
        start = gather(centers, starts)
        end = gather(centers, ends)
        if self._kind == VERT:
            return np.sqrt(_dot(end - start, end - start))
        if junction_kind == EDGE:
            vertices = gather(topology.centers(VERT), topology.edges[:, junctions])
            pivot = _nearest_to_line(vertices[:, 0], vertices[:, 1], start, end)
        else:
            pivot = gather(topology.centers(junction_kind), junctions)
        first, second = pivot - start, end - pivot
        first_length = np.sqrt(_dot(first, first))
        second_length = np.sqrt(_dot(second, second))
        cosines = np.abs(_dot(first, second)) / (first_length * second_length + _TINY)
        return np.asarray((first_length + second_length) * (2 - np.sqrt(cosines) / 2))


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
    return places, topology.edges[0, edges] + topology.edges[1, edges] - vertices[places]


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
