"""Learning: one grower, its kernels, pruning, and a short file per algorithm that sets them up."""
