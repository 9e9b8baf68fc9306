"""The kinds that read their inputs at other frames."""

from .attach import Attach
from .spring import Spring

KINDS = (Spring, Attach)
