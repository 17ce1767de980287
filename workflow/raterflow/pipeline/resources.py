"""What a fit asks of a scheduler, from its size. Each further attempt asks for twice as much."""

CHAINS = 4


def threads(ratings: int, spare_cores: int) -> int:
    """Small fits run best side by side, but may take cores that no other fit needs."""
    by_size = 1 if ratings < 1_000 else 2 if ratings < 5_000 else CHAINS
    return min(CHAINS, max(by_size, spare_cores))


def memory_mb(ratings: int, attempt: int) -> int:
    return (1_500 + ratings // 5) << (attempt - 1)


def minutes(ratings: int, attempt: int) -> int:
    return (30 + ratings // 50) << (attempt - 1)
