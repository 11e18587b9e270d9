"""What `deploy/cluster` does. Each target is one module, and a subclass of `Target`."""
