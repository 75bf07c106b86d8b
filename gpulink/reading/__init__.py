"""Reads files, tables and other libraries' objects into raw links."""
