"""Moving a store to another encoder, all or nothing."""

from contextlib import closing
from dataclasses import replace

from morrow_tui.common.errors import EncoderError, StoreError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import save_settings
from morrow_tui.facts.memory import Memory
from morrow_tui.lessons.heads.fitter import Fitter
from morrow_tui.models.encoders.specs import BUILTIN, SMALL_IDENTITY, encoder_parts
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, heads, lessons, weights
from morrow_tui.store.database import CHANGES, LESSONS, counter

_ATTEMPTS = 5


def upgrade_offer(runtime: Runtime) -> str:
    """For a store that still selects with the smaller encoder of format 3: a sentence. `reembed` accepts it."""
    space = runtime.snapshot().space
    if space is None or space.identity != SMALL_IDENTITY or runtime.settings.encoder != BUILTIN:
        return ""
    return "A newer built-in encoder misses fewer rules. `morrow reembed` fetches it (225 MB) and refits your lessons."


def switch_encoder(
    runtime: Runtime, spec: str, *, cause: str, force: bool = False, progress: Progress = no_progress
) -> int:
    """Move the store to another encoder, and only then make that the setting."""
    encoder_parts(spec)
    with closing(
        Runtime(runtime.store.path, settings=replace(runtime.settings, encoder=spec), progress=progress)
    ) as moved:
        fitted = reembed(moved, cause=cause, force=force, progress=progress)
    save_settings({"encoder": spec})
    return fitted


def reembed(runtime: Runtime, *, cause: str, force: bool = False, progress: Progress = no_progress) -> int:
    """Embed facts and fit lessons again with the encoder in the settings. Returns how many heads were fitted."""
    encoder = runtime.open_encoder()
    fitter = Fitter(runtime, progress, encoder=encoder)
    for _ in range(_ATTEMPTS):
        with runtime.store.read() as connection:
            changes = counter(connection, CHANGES)
            found = [lessons.get(connection, e.id) for e in lessons.entries(connection) if e.has_head]
            before = lessons.reports(connection)
        fits = fitter.fit([lesson for lesson in found if lesson])
        reports = {
            i: replace(fit.report.waived(force or before[i].forced), guard_lines=before[i].guard_lines)
            for i, fit in fits.items()
        }
        if failed := {i: report for i, report in reports.items() if not report.passed}:
            listed = "".join(f"\n  {i}: {' '.join(report.reasons)}" for i, report in failed.items())
            raise EncoderError(
                f"Nothing was changed, because with {encoder.name} these lessons fail their gates:{listed}\n"
                "Edit or erase them with the old encoder set. --force waives the held-out check alone."
            )
        fact_vectors = Memory(runtime).embed_all(progress)
        with runtime.store.write(LESSONS) as db:
            if counter(db, CHANGES) != changes:
                continue
            fact_vectors.save(db)
            heads.put_space(db, weights.space_row(fitter.background.space))
            for lesson_id, report in reports.items():
                fitter.put(db, lesson_id, fits[lesson_id])
                lessons.put_report(db, lesson_id, report)
                if report.forced:
                    audit.record(db, "force", cause, lesson_id, " ".join(report.refusals))
            audit.record(db, "re-embed", cause, detail=encoder.name, kind="store")
            return len(fits)
    raise StoreError(
        "The store kept changing while it was being re-embedded. Nothing was changed; try again."
    )
