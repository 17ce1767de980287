"""Remove the fits that a study no longer uses."""

from contextlib import suppress
from pathlib import Path

from raterflow import files
from raterflow.inputs import read_inputs
from raterflow.pipeline import fits, usage
from raterflow.pipeline.layout import Output
from raterflow.pipeline.locking import lock
from raterflow.ratings.families import family_of, plan_fits
from raterflow.study.load import load_study
from raterflow.study.text import counted
from raterflow.toolchain.cmdstan import chosen_cmdstan


def clean(study_file: Path, dry_run: bool = False) -> str:
    """Remove only files that raterflow wrote, and say what went."""
    study = load_study(study_file)
    output = Output(study.output)
    if not (output.fits.is_dir() or output.slide_cache.is_dir()):
        return "There are no fits to remove."
    version = chosen_cmdstan().version
    inputs = read_inputs(study)
    planned = plan_fits(inputs.ratings.table, study, inputs.frames.get("patients"))
    with lock(output):
        used = {fits.fit_key(family_of(fit, study), fit.model_input, version) for fit in planned}
        used |= usage.keys_of_others(output, study_file)
        if inputs.slides:
            from raterflow.slides.plan import plan_slides

            used |= set(plan_slides(inputs.slides.cohort, study, inputs.slides.section)[0].keys)
        stored = dict([*fits.stored_fits(output.fits), *fits.stored_fits(output.slide_cache)])
        unused = {folder: paths for folder, paths in stored.items() if folder.name not in used}
        size = sum(path.stat().st_size for paths in unused.values() for path in paths)
        if not dry_run:
            files.remove_partials(output.fits)
            for checkpoints in output.checkpoints.glob("*"):
                if checkpoints.name not in used:
                    files.remove(checkpoints)
            for folder, paths in unused.items():
                for path in (
                    *paths,
                    output.model_input(folder.name),
                    output.fit_order(folder.name),
                ):
                    path.unlink(missing_ok=True)
                with suppress(OSError):  # It stays if it holds a file of the user's.
                    folder.rmdir()
    noun = "result" if output.slide_cache.is_dir() else "fit"
    return (
        f"{'Would remove' if dry_run else 'Removed'} {counted(len(unused), f'unused {noun}')} "
        f"({size / 1e6:.1f} MB), keeping {len(stored) - len(unused)}."
    )
