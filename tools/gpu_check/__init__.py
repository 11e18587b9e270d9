"""What tools/gpu-check runs. It needs only Python's own library."""
