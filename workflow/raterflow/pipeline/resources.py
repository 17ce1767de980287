"""What a job asks of a scheduler, from its size. Each further attempt asks for twice as much."""

from raterflow.study.slides import Training

CHAINS = 4


def threads(ratings: int, spare_cores: int) -> int:
    """Small fits run best side by side, but may take cores that no other fit needs."""
    by_size = 1 if ratings < 1_000 else 2 if ratings < 5_000 else CHAINS
    return min(CHAINS, max(by_size, spare_cores))


def memory_mb(ratings: int, attempt: int) -> int:
    return on_attempt(1_500 + ratings // 5, attempt)


def minutes(ratings: int, attempt: int) -> int:
    return on_attempt(30 + ratings // 50, attempt)


def of_training(settings: Training, pixels: int) -> dict[str, int]:
    """Allowing for a processor without bfloat16, and for a stage model's first pass."""
    steps = settings.epochs * settings.steps
    return {
        "threads": settings.threads,
        "memory_mb": 4_000 + settings.patches // 2,
        "minutes": 30 + steps // 40 + pixels // 100_000_000,
    }


def of_scoring(largest: int, pixels: int, jobs: int) -> dict[str, int]:
    """Whole slides side by side use cores best, but a few alone each take more."""
    threads = 1 if largest < 2e6 or jobs > 8 else 2 if jobs > 2 else 4
    memory = 2_000 + 400 * threads
    return {"threads": threads, "memory_mb": memory, "minutes": 15 + pixels // 50_000_000}


def on_attempt(amount: int, attempt: int) -> int:
    return amount << (attempt - 1)
