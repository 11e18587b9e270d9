"""What bench/learning holds its runs to, how it writes docs/results.md, and the pictures."""
