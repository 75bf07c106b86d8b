"""The accuracy of auto on the benchmarks of graph neural networks, and as a recommender."""
