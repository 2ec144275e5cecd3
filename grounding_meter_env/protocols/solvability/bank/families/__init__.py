"""Five families for each domain. No two share a formula."""

from grounding_meter_env.protocols.solvability.bank.families import (
    environmental,
    financial,
    legal,
    medical,
    social,
)

FAMILIES = {
    "medical": medical.FAMILIES,
    "financial": financial.FAMILIES,
    "legal": legal.FAMILIES,
    "environmental": environmental.FAMILIES,
    "social": social.FAMILIES,
}
