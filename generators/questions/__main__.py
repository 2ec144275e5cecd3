"""Rewrites the bank that ships in the package."""

from generators.questions.bank import bank_text
from grounding_meter_env.items.questions.bank import BANK_FILE

BANK_FILE.write_text(bank_text(), encoding="utf-8", newline="\n")
