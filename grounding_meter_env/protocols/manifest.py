"""How a run was made: the contents of `run.json`, or what is known of results from elsewhere."""

from pydantic import BaseModel

from grounding_meter_env.calls import ProbeResult
from grounding_meter_env.settings import Settings

FORMAT_VERSION = 1


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    protocol: str
    model: str
    settings: Settings | None = None
    """None where they are not known, as for a table from elsewhere."""
    setup: ProbeResult | None = None
    judge_setup: ProbeResult | None = None
    items_hash: str | None = None
    prompts_hash: str | None = None
    """The same for two runs exactly when the protocol would word any one item alike in both."""
    planned_cells: int | None = None
    """How many cells make the run complete."""
    warnings: list[str] = []
