"""The seconds of silence after which a connection has ended."""

IDLE = 60
IDLE_ONE_SIDED_TCP = 300
IDLE_OPEN_TCP = 3 * 3600  # longer than TCP's keep-alive interval of two hours

# By so much, the packets around a change of file may be out of order.
DISORDER_MICROSECONDS = 100_000
