"""Find the loops in a graph."""

from collections.abc import Callable, Iterable, Iterator

from ..model.vertices import Vertex


def strong_components(roots: Iterable[Vertex], sources: Callable[[Vertex], list[Vertex]]) -> Iterator[list[Vertex]]:
    """Yield the groups of vertices that all depend on each other, sources first (Tarjan's, without recursion)."""
    low: dict[Vertex, float] = {}
    open_vertices: list[Vertex] = []
    path: list[tuple[Vertex, int, Iterator[Vertex]]] = []

    def enter(vertex: Vertex) -> None:
        low[vertex] = len(open_vertices)
        path.append((vertex, len(open_vertices), iter(sources(vertex))))
        open_vertices.append(vertex)

    for root in roots:
        if root not in low:
            enter(root)
        while path:
            vertex, position, remaining = path[-1]
            for source in remaining:
                if source not in low:
                    enter(source)
                    break
                low[vertex] = min(low[vertex], low[source])
            else:
                path.pop()
                if low[vertex] == position:
                    group = open_vertices[position:]
                    del open_vertices[position:]
                    low.update(dict.fromkeys(group, float("inf")))
                    yield group
                if path:
                    low[path[-1][0]] = min(low[path[-1][0]], low[vertex])
