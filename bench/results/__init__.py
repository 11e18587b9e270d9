"""What bench/learning holds its runs to, and how it writes docs/results.md."""
