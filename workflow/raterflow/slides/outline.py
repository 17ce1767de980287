"""What `raterflow check` says of the slides."""

from collections import Counter
from collections.abc import Iterator

from raterflow.slides.allocation import PARTS
from raterflow.slides.handover import Handover
from raterflow.slides.plan import plan_slides
from raterflow.study.text import counted, some


def outline_slides(slides: Handover) -> Iterator[str]:
    section, listed = slides.section, slides.cohort.slides
    plan, _ = plan_slides(slides.cohort, slides.study, section)
    parts = Counter({own.patient: plan.slides[own.name].part for own in listed}.values())
    sizes = sorted({own.order.source.scanned_at for own in plan.slides.values()})
    scans = some(f"{size:g}" for size in sizes)
    yield f"\nSlides: {len(listed):,}, of {counted(parts.total(), 'patient')}"
    yield f"  Scanned at {scans} and scored at {section.pixel_size:g} µm"
    yield "  Patients: " + ", ".join(f"{parts[part]:,} {part}" for part in PARTS)
    if not section.of_type("tissue"):
        yield "  Usable tissue: a plain mask, which leaves artefacts in"
    for name, model in plan.models.items():
        taught = " and ".join(f"{len(own):,} {part}" for part, own in model.slides.items())
        source = f"{taught} slides" if model.order else f"from {model.weights.name}"
        yield f"  Model {name} ({some(model.card.classes)}): {source}"
    for scale, score in section.scores_on(slides.study.measures.levels).items():
        yield f"  Rates {scale} by {score.measure}"
    yield from (f"  {note}" for note in plan.notes)
