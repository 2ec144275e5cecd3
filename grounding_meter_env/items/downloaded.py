"""A dataset's files from an earlier download, for when the Hub cannot be reached.

`datasets` falls back only on what it has converted itself, and text files never go through it.
"""

from pathlib import Path

from grounding_meter_env.tables.dataset import TEXT_FILES

_HUB_SECONDS = 10


def offline_files(source: str) -> dict[str, list[str]]:
    """Each split's files in the Hub's cache. Nothing if there are none, or if the Hub answers."""
    import huggingface_hub

    repository, _, config = source.partition(":")
    try:
        files = _cached_files(repository, config)
    except Exception:  # never downloaded, or only in part: `datasets` will say what is wrong
        return {}
    if not all(file.endswith(TEXT_FILES) for part in files.values() for file in part):
        return {}
    try:
        huggingface_hub.dataset_info(repository, timeout=_HUB_SECONDS)
    except Exception:  # the type depends on the HTTP library, which differs between versions
        return files
    return {}


def _cached_files(repository: str, config: str) -> dict[str, list[str]]:
    import datasets
    import huggingface_hub

    folder = huggingface_hub.snapshot_download(
        repository, repo_type="dataset", local_files_only=True
    )
    card = Path(folder, "README.md")
    about = huggingface_hub.metadata_load(card) if card.exists() else None
    # Left to itself, `datasets` would want the first config's files, whichever is asked for.
    listed = {c["config_name"]: c.get("data_files") for c in (about or {}).get("configs", ())}
    builder = datasets.load_dataset_builder(folder, config or None, data_files=listed.get(config))
    return {str(split): list(part) for split, part in builder.config.data_files.items()}
