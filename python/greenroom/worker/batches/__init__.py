"""Steps a batch of environments, whether they come one by one or as vectors."""
