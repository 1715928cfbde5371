"""The options that choose findings. They are named as the fields of `FindingFilter`."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = (
    click.option(
        "--host",
        multiple=True,
        metavar="HOST",
        help="With this address, network, machine, domain or user at either end.",
    ),
    click.option("--kind", multiple=True, metavar="KIND", help="Of this kind, such as port_scan."),
    click.option("--strength", multiple=True, metavar="LEVEL", help="high, medium or low."),
    click.option(
        "--from", "since", metavar="TIME", help="Still going on at or after: 2024-03-01T14:05:00Z."
    ),
    click.option(
        "--until",
        metavar="TIME",
        help="Begun before this time, or by the end of this date. The default zone is UTC.",
    ),
    click.option(
        "--review", multiple=True, metavar="STATE", help="confirmed, dismissed or unreviewed."
    ),
)


def filter_options(function: F) -> F:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function
