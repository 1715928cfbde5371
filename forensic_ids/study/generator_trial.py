"""A generator's utility, fidelity and leakage."""

from forensic_ids.flows.rows import Rows
from forensic_ids.model.evaluation import measure
from forensic_ids.model.records import FLAG_ABOVE, Rate
from forensic_ids.model.settings import DetectorSettings
from forensic_ids.study.records import GeneratorTrial
from forensic_ids.study.splits import Split
from forensic_ids.study.threads import single_threaded_fits
from forensic_ids.study.trees import attack_scores
from forensic_ids.synthesis.audit.fidelity import measure_fidelity
from forensic_ids.synthesis.audit.privacy import audit_privacy
from forensic_ids.synthesis.synthesize import Synthetic


def try_generator(
    split: Split, made: Synthetic, detector: DetectorSettings, seed: int
) -> GeneratorTrial:
    def f1(rows: Rows) -> float:
        scores = attack_scores(rows, split.test, detector)
        return measure(scores > FLAG_ABOVE, split.test, len(rows)).f1_macro

    with single_threaded_fits() as pool:
        real, synthetic = (pool.submit(f1, rows) for rows in (split.train, made.rows))
        privacy = audit_privacy(split.train, split.test, made.rows, made.account, seed)
        return GeneratorTrial(
            generator=made.account.generator,
            epochs=made.account.epochs,
            training_rows=len(split.train),
            test_rows=len(split.test),
            real_f1=real.result(),
            synthetic_f1=synthetic.result(),
            mean_ks=measure_fidelity(split.train, made.rows).mean_ks,
            distance=privacy.distance,
            density=privacy.density,
            copies=Rate.of(privacy.matches.synthetic_rows_equal, privacy.matches.synthetic_rows),
            refusal=privacy.reason,
        )
