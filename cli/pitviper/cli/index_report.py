"""What `pitviper index` prints."""

import json
import os
from collections.abc import Sequence

from pitviper.cli.terminal import counted
from pitviper.indexing.indexer import IndexReport
from pitviper.indexing.scan import LINK_OUT
from pitviper.printable import printable

_COUNTS = ("added", "unchanged", "moved", "removed", "annotated", "extended")
_WORDING = {"annotated": "newly annotated", "extended": "given new features"}
_MOST_NAMED = 3
_MOST_ROWS = 20


def print_json(report: IndexReport) -> None:
    skipped = sorted((path, kind) for kind, paths in report.skipped.items() for path in paths)
    listed = {
        label: [{"path": os.fsdecode(path), "reason": reason} for path, reason in files]
        for label, files in (("failed", report.failed), ("skipped", skipped))
    }
    counts = {kind: report.counts[kind] for kind in _COUNTS}
    rest = {"unmatched": [row._asdict() for row in report.unmatched], "incomplete": report.incomplete}
    print(json.dumps({"collection": report.collection, **counts, **listed, **rest}), flush=True)


def print_report(report: IndexReport, seconds: float) -> None:
    lines = []
    if report.skipped:
        lines.append(f"Skipped {counted(sum(map(len, report.skipped.values())), 'file')}:")
        for kind, paths in sorted(report.skipped.items(), key=lambda item: -len(item[1])):
            advice = " (--follow-links follows these)" if kind == LINK_OUT else ""
            lines.append(f"  {kind}: {_first_few(paths)}{advice}")
    if report.failed:
        lines.append(f"Could not read {counted(len(report.failed), 'file')}:")
        lines += [f"  {printable(path)}: {reason}" for path, reason in report.failed]
    if report.unmatched:
        lines.append(f"No image matches {counted(len(report.unmatched), 'row')} of the table:")
        lines += [f"  line {row.line}, {row.path}: {row.reason}" for row in report.unmatched[:_MOST_ROWS]]
        lines += ["  and more, which --json lists"] * (len(report.unmatched) > _MOST_ROWS)
    if report.incomplete:
        lines.append(
            f"Searches will use {', '.join(report.incomplete)} once all images have it: mend or remove "
            "the files that could not be read, and index again."
        )
    counts = {_WORDING.get(kind, kind): report.counts[kind] for kind in _COUNTS} | {
        "failed": len(report.failed)
    }
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    lines.append(f"Indexed {report.collection} in {seconds:.1f} s: {summary or 'no images'}")
    print(*map(printable, lines), sep="\n", flush=True)


def _first_few(paths: Sequence[bytes]) -> str:
    named = ", ".join(map(printable, sorted(paths)[:_MOST_NAMED]))
    return f"{named} and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else named
