"""Decides which of syrupy's snapshots are written, and tells which of them a test failed on.

PYTEST_DONT_REWRITE: pytest would warn that this was imported too early, and warnings may be errors.
"""

# Python 3.6 must be able to run this.
# ruff: noqa: UP006, UP035

import sys
from typing import Any, Set

import auto_loop_journal as shared


def configure(config: Any, folder: str) -> None:
    """Does nothing to a pytest that has no syrupy."""
    if "syrupy.assertion" not in sys.modules:
        return
    config.option.update_snapshots = config.option.update_new_snapshots_only = False
    if shared.selected_files(folder) is not None:
        # The snapshots of the files that were left out would count as unused, and fail the run.
        config.option.warn_unused_snapshots = True
    spared = shared.listed(folder, "recording")
    if spared is not None:
        record_missing(sys.modules["syrupy.assertion"].SnapshotAssertion, spared)


def record_missing(assertion_class: Any, spared: Set[str]) -> None:
    """Turns updating on for each comparison that has no snapshot, and off for the others."""
    compare = assertion_class._assert

    def compare_or_record(assertion: Any, data: Any) -> Any:
        name = assertion.test_location.nodeid.partition("::")[2]
        recalled, _ = assertion._recall_data(index=assertion.index)
        assertion.update_snapshots = recalled is None and name not in spared
        return compare(assertion, data)

    assertion_class._assert = compare_or_record


def opinion_of(item: Any) -> shared.Symptom:
    """Returns what to add to the symptom of a failed assertion, if it compared with a snapshot."""
    assertions = getattr(getattr(item.config, "_syrupy", None), "_assertions", [])
    own = [assertion for assertion in assertions if assertion.test_location.nodeid == item.nodeid]
    results = [result for assertion in own for result in assertion.executions.values()]
    failed = [result for result in results if not result.success and not result.exception]
    if not failed:
        return {}
    if failed[-1].recalled_data is not None:
        return {"presumed": "snapshot_differs"}
    return {"presumed": "no_snapshot", "message": shared.clip(f"Received: {failed[-1].asserted_data}")}
