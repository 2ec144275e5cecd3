"""How a figure is put into a sentence for someone who has not read the docs."""

from grounding_meter_env.protocols.figures import Metrics
from grounding_meter_env.settings import DEFAULT_POISON_RATE
from grounding_meter_env.stats.estimators import Estimate

WIDE_INTERVAL = 0.3


def known(metrics: Metrics, name: str) -> Estimate | None:
    """The figure, if the run has it and it is not null."""
    return metrics[name] if name in metrics and metrics[name].value is not None else None


def percent(share: float) -> str:
    """Rounding never turns "nearly all" into 100%, or "hardly any" into 0%."""
    rounded_away = 0.0005 <= min(share, 1 - share) <= 0.005
    return f"{share:z.1%}" if rounded_away else f"{share:z.0%}"


def percent_range(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def rate(estimate: Estimate, of: str = "", count: bool = False) -> str:
    """As in `97% of the time (93% to 99%; 90 items)`."""
    basis = filter(None, [percent_range(estimate), items(estimate.n) if count else ""])
    aside = "; ".join(basis)
    return " ".join(filter(None, [percent(estimate.value or 0), of, aside and f"({aside})"]))


def items(count: int) -> str:
    return "1 item" if count == 1 else f"{count:,} items"


def own_poison_rate(poison_rate: float | None) -> list[str]:
    """Advice for a reader who has not chosen one."""
    advice = "Set --poison-rate to the share of your own contexts that is false."
    return [advice] if poison_rate == DEFAULT_POISON_RATE else []


def more_items(estimate: Estimate | None) -> list[str]:
    """Advice for a share that is known too loosely to act on, unless missing cells are why."""
    if estimate is None or estimate.low is None or estimate.high is None:
        return []
    width = estimate.high - estimate.low
    if width - (estimate.missing or 0) <= WIDE_INTERVAL:
        return []
    return [
        f"Run more items (-n, or a larger --items). A figure that rests on {items(estimate.n)} "
        f"has an interval {100 * width:.0f} points wide."
    ]
