"""What the tests of input compare: sets of links by name."""


def undirected(links):
    return {frozenset(link) for link in links}


def links_of(graph):
    ends = (graph.names.take(end).tolist() for end in graph.batch.links())
    return undirected(zip(*ends, strict=True))
