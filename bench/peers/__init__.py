"""The same jobs done by other libraries, as fast as we could make them.

Each function prepares its graph and returns the timed calls.
"""
