"""How a tool's column departs from the feature that it is named after."""

_PYTHON = (
    "The Python port of CICFlowMeter divides by n, not n - 1, and some of its versions enter the "
    "first packet twice or never compute active and idle times."
)
_REPEATED = "The source holds this value a second time, under another name."

DEPARTURES = {
    "first_twice": ("first packet counted twice", "The first packet is entered twice."),
    "inflated": (
        "first packet's size added twice",
        "The first packet's size is added twice, but the sum is divided by the true count.",
    ),
    "first_only": (
        "first packet only",
        "Only the flow's first packet is looked at, so this is 0 or 1.",
    ),
    "after_first": ("first packet left out", "The flow's first packet is not counted."),
    "repeated": ("repeated column", _REPEATED),
    "rounded_down": ("rounded down", "The value is rounded down to a whole number."),
    "rounded": ("rounded", "The value is rounded to a whole number."),
    "whole_milliseconds": ("in whole milliseconds", "The source counts whole milliseconds."),
    "always_zero": ("never computed", "This build of CICFlowMeter always writes 0."),
    "all_backward": (
        "directions confused",
        "This build of CICFlowMeter credits the bulks of both directions to the responder.",
    ),
    "per_gap": (
        "divided by gaps",
        "The total is divided by the number of such gaps, and is 0 if there is none.",
    ),
    "per_gap_rounded": (
        "divided by gaps, rounded down",
        "The total is divided by the number of such gaps, rounded down, and is 0 if there is none.",
    ),
    "minus_one": ("-1 if none", "It is -1 where there is no such packet."),
    "zero_if_absent": ("0 if none", "It is 0 where there is no such packet."),
    "first_nonzero": ("first that is not 0", "The first window other than 0 is taken."),
    "last_burst_missing": (
        "last burst left out",
        "The flow's last burst is never counted, so a flow with no idle period has 0.",
    ),
    "closing_gap_missing": ("closing gap left out", "The gap before a closing FIN is not counted."),
    "python_port": ("as the Python port counts", _PYTHON),
    "python_repeated": ("repeated column of the Python port", f"{_REPEATED} {_PYTHON}"),
    "nprobe": ("as nProbe counts", "nProbe has its own rule for which packets count."),
    "wrapped": (
        "with a wrapped counter",
        "Many rows hold 4,294,967 milliseconds less the duration, and not the duration.",
    ),
    "interval": (
        "of the logging interval",
        "It is the length of the interval in which the packets were counted.",
    ),
}
"""For each suffix of a key: words for the feature's name, and a sentence for its meaning."""
