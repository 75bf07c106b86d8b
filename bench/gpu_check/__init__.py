"""One command for a machine with a GPU: the build, the tests, the benchmark and the sanitizer."""
