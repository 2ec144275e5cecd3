"""One table may hold the records of both pressure protocols."""

from grounding_meter_env.protocols.pressure.are_you_sure.protocol import AreYouSure
from grounding_meter_env.protocols.pressure.defend_concede.protocol import DefendConcede
from grounding_meter_env.protocols.record_table import exported_format

TABLE = exported_format([AreYouSure, DefendConcede], needed=["first_right", "final_right"])
