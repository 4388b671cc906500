"""Reading records of earlier format versions."""

from typing import Any


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """The record with the fields that later versions added. It keeps its `version` until it is saved again."""
    return _from_version_1(stored) if stored["version"] == 1 else stored


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """A round had one fix, its stage followed from which fields were set, and a batch's purpose held its round."""
    spec, candidate = stored.get("spec"), stored.get("candidate")
    fix = {"spec": spec, "attempts": [{"commit": candidate, "passed_guards": False}] if candidate else []}
    if stored.get("waiting_for") is None and not stored.get("merged"):
        fix["status"] = "dropped"
    elif candidate:
        fix |= {"status": "kept", "commit": candidate}
    return stored | {
        "stage": "land" if stored.get("verdict") else "judge" if candidate else "edit" if spec else "review",
        "fixes": [fix] if spec else [],
        "batches": [batch | {"round": batch["purpose"].partition("/")[0]} for batch in stored.get("batches", ())],
    }
