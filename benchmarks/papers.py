"""Our figures beside the four papers', as the Markdown tables of docs/validation.md.

    python -m benchmarks.papers [PART ...]

With no PART, it runs the parts that have no saved result. With some, it runs those again. The
generators of the sdv extra run only where that is installed.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from functools import partial
from statistics import fmean

from benchmarks import paper_trials as trials
from benchmarks.measure import DATA
from forensic_ids.documents import write_json
from forensic_ids.errors import NotPossibleError
from forensic_ids.synthesis.settings import COPULA_TREE, SYNTHESIZERS
from forensic_ids.wording import decimal, percent

SAVED = DATA / "papers"
PARTS = {
    **{name: partial(trials.pipeline, name) for name in trials.DATA_SETS},
    "cttgan-paper": trials.cttgan,
    "cluster-paper": trials.cluster_paper,
    "minority-paper": trials.minority,
    **{name: partial(trials.generator, name) for name in SYNTHESIZERS},
    **{f"speed-{name}": partial(trials.speed, name) for name in (COPULA_TREE, "gaussian-copula")},
}

# Vela and Pellicer, tables 3 to 5: R→R, S→R, M→R and mean KS.
_PIPELINE_PAPER = {
    "CICIDS2017": ("0.97, 0.96, 0.87", "0.38"),
    "UNSW-NB15": ("0.983, 0.520, 0.983", "0.41"),
    "Kitsune": ("0.959, 0.242, 0.960", "0.34"),
}
# CTTGAN, table 5: the recall of Bot and of web brute force.
_CTTGAN_PAPER = {"mlp": (0.998, 0.996), "knn": (0.996, 0.996), "svm": (0.998, 1.0)}

Line = tuple[str, ...]


def line(data: str, figure: str, paper: str, ours: str, target: str = "", met: bool = True) -> Line:
    return data, figure, paper, ours, target, ("yes" if met else "**no**") if target else ""


def pipeline_lines(name: str, result: dict) -> Iterator[Line]:
    folds, in_paper = result["folds"], name in _PIPELINE_PAPER
    f1, ks = _PIPELINE_PAPER.get(name, ("", ""))

    def mean(key: str) -> float:
        return fmean(fold[key] for fold in folds)

    data, limit = f"{name}, {result['rows']:,} × {result['features']}", 0.005 if in_paper else 0.02
    ours = ", ".join(decimal(mean(key)) for key in ("real", "synthetic", "mixed"))
    met = mean("real") - mean("synthetic") <= limit
    yield line(data, "F1-macro: R→R, S→R, M→R", f1, ours, f"S→R within {limit}", met)
    classes = {each for fold in folds for each in fold["class_ks"]}
    worst = max(
        fmean(fold["class_ks"][each] for fold in folds if each in fold["class_ks"])
        for each in classes
    )
    ours = f"{mean('mean_ks'):.4f}; {worst:.4f}"
    figure = "Mean KS: all classes; worst class of 1,000 rows"
    yield line("", figure, ks, ours, "worst ≤ 0.01" if in_paper else "", worst <= 0.01)
    refused = sum(fold["refused"] for fold in folds)
    ours = f"{mean('membership'):.3f}; {refused} of {len(folds)}"
    target, met = "≤ 0.53", mean("membership") <= 0.53
    if not in_paper:
        target = "≤ 0.53, or refused"
        met = all(fold["membership"] <= 0.53 or fold["refused"] for fold in folds)
    yield line("", "Membership AUC; folds whose export is refused", "", ours, target, met)
    if name == "CICIDS2017":
        figure = f"Rows that obey all {mean('identities'):.0f} identities: synthetic; real held-out"
        ours = f"{percent(mean('obeying'), 2)}; {percent(mean('real_obeying'), 2)}"
        yield line("", figure, "", ours, "≥ 99.9%", mean("obeying") >= 0.999)
        equal = mean("equal")
        yield line("", "Rows equal to a real row", "", percent(equal, 2), "≤ 2%", equal <= 0.02)
        real, made = mean("real multi-class"), mean("synthetic multi-class")
        figure = "Multi-class F1-macro, classes of 100 rows: R→R, S→R"
        yield line("", figure, "", f"{real:.4f}, {made:.4f}", "within 0.02", real - made <= 0.02)


def cttgan_lines(result: dict) -> Iterator[Line]:
    data = "CTTGAN's protocol"
    for classifier in ("xgboost", *_CTTGAN_PAPER):
        for at, name in enumerate(trials.GROWN):
            recall, precision = result[f"{classifier}/{COPULA_TREE}"][name]
            before = result[f"{classifier}/none"][name]
            paper = f"{_CTTGAN_PAPER[classifier][at]:.3f}" if classifier in _CTTGAN_PAPER else ""
            ours = (
                f"{recall:.3f} at {precision:.3f} (not grown: {before[0]:.3f} at {before[1]:.3f})"
            )
            figure = f"{('Bot', 'Web brute force')[at]}, {classifier}: recall at precision"
            met = recall >= 0.99 and precision >= 0.95
            yield line(data, figure, paper, ours, "0.99 at 0.95", met)
            data = ""


def comparison(saved: dict[str, dict]) -> Iterator[Line]:
    for name in trials.DATA_SETS:
        if name in saved:
            yield from pipeline_lines(name, saved[name])
    if result := saved.get("cttgan-paper"):
        yield from cttgan_lines(result)
    if result := saved.get("cluster-paper"):
        real, made, theirs = (result[key] for key in ("real", COPULA_TREE, "cluster"))
        ours = f"{real:.4f}, {made:.4f} ({made / real:.1%})"
        data, figure = "The cluster paper's protocol", "Accuracy: R→R, S→R"
        yield line(data, figure, "0.998, 0.931 (93%)", ours, "≥ 99%", made / real >= 0.99)
        yield line("", "S→R with `cluster`", "0.931", f"{theirs:.4f}")
        yield line("", "Calling every row normal", "", f"{result['always_normal']:.4f}")
    if result := saved.get("minority-paper"):
        ours = f"{result['none']:.2f}, {result[COPULA_TREE]:.2f} (SMOTE: {result['smote']:.2f})"
        figure = "Rare-class recall: before, after"
        yield line("The cGAN paper's protocol", figure, "0.42, 0.78", ours)
    ours, peer = (saved.get(f"speed-{name}") for name in (COPULA_TREE, "gaussian-copula"))
    if ours and peer:
        times = peer["seconds"] / ours["seconds"]
        figure = "CPU time: `copula-tree`, SDV's GaussianCopula"
        both = f"{ours['seconds']:.1f} s, {peer['seconds']:.0f} s ({times:.0f}×)"
        yield line(
            f"CICIDS2017, about {round(ours['rows'], -3):,} rows",
            figure,
            "",
            both,
            "≥ 10×",
            times >= 10,
        )


def generators(saved: dict[str, dict]) -> Iterator[Line]:
    results = [saved[name] for name in SYNTHESIZERS if name in saved]
    baselines = {it["real_f1"] for it in results}
    if len(baselines) > 1:
        raise SystemExit(f"The generators' saved results come from different rows. Empty {SAVED}.")
    for real_f1 in baselines:
        yield "real rows", "", decimal(real_f1), *[""] * 6
    for it in results:
        yield (
            f"`{it['generator']}`",
            str(it["epochs"] or ""),
            decimal(it["synthetic_f1"]),
            decimal(it["mean_ks"], 3),
            *(decimal(it[test]["value"], 3) for test in ("distance", "density")),
            percent(it["copies"]["value"]),
            "refused" if it["refusal"] else "passed",
            f"{it['seconds']:,.2f}",
        )


def show(header: Line, lines: Iterator[Line]) -> None:
    for cells in (header, ("---",) * len(header), *lines):
        print("| " + " | ".join(cells) + " |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts
    if unknown := [name for name in chosen if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}")
    SAVED.mkdir(parents=True, exist_ok=True)
    paths = {name: SAVED / f"{name}.json" for name in PARTS}
    for name in chosen or [name for name in PARTS if not paths[name].exists()]:
        print(f"Running {name}", file=sys.stderr)
        try:
            write_json(paths[name], PARTS[name]())
        except NotPossibleError as reason:
            print(f"Not run. {reason}", file=sys.stderr)
    saved = {name: json.loads(path.read_bytes()) for name, path in paths.items() if path.exists()}
    show(("Data or protocol", "Figure", "Paper", "fids", "Target", "Met"), comparison(saved))
    header = ("Generator", "Epochs", "F1-macro", "Mean KS", "AUC by distance", "AUC by density")
    show((*header, "Copies", "Audit", "CPU seconds"), generators(saved))


if __name__ == "__main__":
    main()
