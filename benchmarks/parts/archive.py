"""Export, import, forget and `eval`. A wait for a quota moves the clock, and is timed apart."""

import json
from collections.abc import Callable, Iterator
from io import BytesIO

from agentcore_assistant.data.archive import Importer, check, export_lines, read_entries
from benchmarks import workload
from benchmarks.figures import Figure, at_both_sizes
from benchmarks.sprout import Sprout, User, deployed
from benchmarks.timing import run, serving_ms, timed
from benchmarks.workbench import CLI, Workbench

CONVERSATIONS = 10
NOTES = 10
QUESTIONS = 10


def measure(bench: Workbench) -> list[Figure]:
    return at_both_sizes([*_at(bench, 1)], [*_at(bench, 10)])


def _at(bench: Workbench, scale: int) -> Iterator[Figure]:
    with deployed(bench) as sprout:
        source = User(sprout, records=workload.RECORDS * scale, past=0)
        for number in range(CONVERSATIONS * scale):
            source.add_turns(f"earlier-{number}", workload.HISTORY_TURNS // 2)
        for number in range(NOTES * scale):
            source.data.notes.save(f"Note {number}", workload.message(number), {}, turn_id="past")
        target, archive = User(sprout, records=0, past=0).data, BytesIO()

        def restore() -> None:
            archive.seek(0)
            check(archive, target.memory.settings)
            Importer(target).run(line.entry for line in read_entries(archive))

        yield from _figures(
            sprout, "Export", lambda: archive.writelines(export_lines([source.data]))
        )
        yield from _figures(sprout, "Import", restore)
        if len(target.known()) != len(source.data.known()):
            raise RuntimeError("The import did not bring every record")
        yield from _figures(sprout, "Forget", source.data.erase)
        if source.data.known():
            raise RuntimeError("Forgetting left records behind")
    yield _evaluation(bench, archive.getvalue(), QUESTIONS * scale)


def _evaluation(bench: Workbench, archive: bytes, count: int) -> Figure:
    """The whole command, on a stack that is already synthesized, searching by shared words."""
    said = (workload.message(-1 - number % 10) for number in range(count))
    questions = (json.dumps({"messages": [text[:80]], "expect": [[text[80:]]]}) for text in said)
    (bench.folder / "questions.jsonl").write_text("\n".join(questions))
    (bench.folder / "archive.jsonl").write_bytes(archive)
    command = "eval questions.jsonl --archive archive.jsonl --embeddings none --app"
    taken = run([CLI, *command.split(), bench.cdk_out], bench.folder)
    return Figure(label="eval", value=taken.ms, unit="ms")


def _figures(sprout: Sprout, label: str, step: Callable[[], object]) -> Iterator[Figure]:
    clock, calls = sprout.cloud.clock, len(sprout.cloud.calls)
    before = clock.time()
    work = timed(step)
    paced = clock.time() - before - work.ms / 1000
    yield Figure(label=f"{label}: work", value=work.ms, unit="ms")
    yield Figure(label="… the stand-ins' share", value=serving_ms(work, sprout.calls), unit="ms")
    yield Figure(label=f"{label}: waiting for quotas", value=round(paced), unit="s")
    yield Figure(label=f"{label}: calls", value=len(sprout.cloud.calls) - calls)
