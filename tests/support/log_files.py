"""Reads a log that has filled its first file."""

LIMIT = 8 << 20


def both_files(log):
    """Its lines, oldest first. Each file is within the limit, and the newer has a tail to show."""
    older = log.with_name(log.name + ".1")
    assert LIMIT // 2 < older.stat().st_size <= LIMIT
    assert 200_000 < log.stat().st_size <= LIMIT
    return (older.read_text() + log.read_text()).splitlines()
