"""The memory and CPUs that this process may use. It is read before NumPy loads, so it imports no library."""
