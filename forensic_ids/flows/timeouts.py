"""The seconds of silence after which a connection has ended."""

IDLE = 60
IDLE_ONE_SIDED_TCP = 300
IDLE_OPEN_TCP = 3 * 3600  # longer than TCP's keep-alive interval of two hours

# How far out of order packets may be where one capture file ends and the next begins.
DISORDER_MICROSECONDS = 100_000
