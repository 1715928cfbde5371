"""Finding a case's latest complete analysis, and telling whether it still holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.pipeline.basis import basis_of, changes, recorded_basis, with_settings
from forensic_ids.pipeline.settings import Settings, load_settings, options_in, with_options


@dataclass(frozen=True)
class ExhibitFlows:
    id: str
    role: str
    flows: RecordedFile
    summary: RecordedFile
    scores: RecordedFile | None


@dataclass(frozen=True)
class Analysis:
    """The entry that closes an analysis. Its inputs name every artifact of that analysis."""

    entry: Entry

    @property
    def files(self) -> Mapping[str, RecordedFile]:
        return self.entry.inputs

    @property
    def exhibits(self) -> list[ExhibitFlows]:
        return exhibit_flows(self.entry.parameters["roles"], self.files)

    def require(self, exhibit: str) -> str:
        if exhibit not in self.entry.parameters["roles"]:
            raise NotPossibleError(
                f"{exhibit} was disposed of, so the latest analysis left it out. To examine it "
                "again, add the file again and run `fids analyze`."
            )
        return exhibit


def exhibit_flows(
    roles: Mapping[str, str], files: Mapping[str, RecordedFile]
) -> list[ExhibitFlows]:
    return [
        ExhibitFlows(
            it, role, files[f"flows/{it}"], files[f"summary/{it}"], files.get(f"scores/{it}")
        )
        for it, role in roles.items()
    ]


def analyses(workspace: Workspace) -> list[Analysis]:
    return [Analysis(entry) for entry in workspace.entries() if entry.action == Action.ANALYSIS]


def steps_behind(entries: Sequence[Entry], closing: Entry) -> list[Entry]:
    """The steps that an entry rests on, directly or not, bar earlier analyses' numbering."""
    wanted, steps = set(closing.inputs.values()), []
    for entry in reversed(entries):
        if entry.is_step and not wanted.isdisjoint(entry.outputs.values()):
            steps.append(entry)
            wanted.update(file for name, file in entry.inputs.items() if name != "previous")
    return steps[::-1]


def outdated_because(workspace: Workspace, analysis: Analysis) -> str | None:
    """The first thing that has changed since the analysis, if anything has."""
    then = recorded_basis(workspace, analysis.entry)
    settings = then.settings
    if not workspace.is_snapshot:
        settings = _as_the_command_had_it(load_settings(workspace.root), analysis, then.settings)
    if analysis.entry.seq == len(workspace.entries()):  # then only case.toml can have changed
        return next(changes(then, with_settings(then, settings)), None)
    return next(changes(then, basis_of(workspace, settings)), None)


def _as_the_command_had_it(in_file: Settings, analysis: Analysis, used: Settings) -> Settings:
    """Let the command's options outrank again the values in case.toml that they outranked then."""
    # Release 0.1.0 did not record which those were.
    outranked = analysis.entry.parameters.get("outranked", options_in(in_file))
    again = {
        name: options_in(used)[name]
        for name, value in outranked.items()
        if options_in(in_file)[name] == value
    }
    return replace(with_options(in_file, **again), validation=used.validation)


def latest_analysis(workspace: Workspace) -> Analysis:
    recorded = analyses(workspace)
    if not recorded:
        raise NotPossibleError("The case has not been analysed yet. Run `fids analyze` first.")
    if reason := outdated_because(workspace, recorded[-1]):
        raise NotPossibleError(f"Since the last analysis, {reason}. Run `fids analyze` again.")
    return recorded[-1]
