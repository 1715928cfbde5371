"""docs/commands.md, from the commands themselves: python -m tests.usage.command_reference"""

from pathlib import Path

import click

from forensic_ids.cli.main import main

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
_START = "## fids "
_COMMON = {"as_json", "debug", "case"}


def commands(group, prefix="fids"):
    for name, command in sorted(group.commands.items()):
        yield f"{prefix} {name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")


def page():
    parts = [PAGE.read_text().partition(_START)[0].rstrip()]
    for name, command in commands(main):
        if isinstance(command, click.Group):
            continue
        context = click.Context(command)
        usage = " ".join([name, *command.collect_usage_pieces(context)[1:]])
        words = " ".join(command.help.replace("\b", "").split())
        example = "\n".join(line.strip() for line in command.epilog.splitlines()[2:])
        parts += [f"## {name}", f"`{usage}`: {words}", f"```\n{example}\n```"]
        options = [it for it in command.params if isinstance(it, click.Option)]
        rows = [it.get_help_record(context) for it in options if it.name not in _COMMON]
        if cells := [[text.replace("|", "\\|") for text in row] for row in rows if row]:
            lines = (f"| `{option}` | {meaning} |" for option, meaning in cells)
            parts.append("\n".join(["| Option | Meaning |", "|---|---|", *lines]))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
