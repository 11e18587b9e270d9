"""Where a cluster can run. Each target is one module, and a subclass of `Target`."""
