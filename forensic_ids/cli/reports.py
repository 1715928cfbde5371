import click

COMMANDS: list[click.Command] = []
EXPORTS: list[click.Command] = []
