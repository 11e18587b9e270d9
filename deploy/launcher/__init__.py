"""What `deploy/cluster` does."""
