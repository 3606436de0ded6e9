"""What a run makes of its finished fits: scores, the final model and the report."""

from collections.abc import Mapping, Sequence
from typing import Any

from csijax.inference.forward import Forward
from csijax.inference.heads.temperature import Temperature
from csijax.inference.predictor import Predictor
from csijax.inference.storage import save_model
from csijax.runs.baseline import score_baseline
from csijax.runs.few_shot import calibrated_scores
from csijax.runs.final_model import final_model
from csijax.runs.folder import FitResult
from csijax.runs.results import Results, sample_inputs
from csijax.runs.run import Run
from csijax.runs.summarizing import summarize
from csijax.scoring.confidence import cross_validated_confidence, measure_confidence
from csijax.scoring.predictions import Predictions
from csijax.scoring.summary import Confidence, Throughput
from csijax.training import hosts


def finish(run: Run, *, leaves_model: bool, calibration: bool, **facts: Any) -> Results:
    """Pools the folds that have finished, in any process. `facts` are fields of `Summary`."""
    hosts.wait_for_all()
    if not (run.folder and hosts.is_lead()):
        results = _results(run, leaves_model, calibration, facts)
    else:
        with run.folder.exclusive():
            results = _results(run, leaves_model, calibration, facts)
            if results.predictor and run.stores_models:
                save_model(results.predictor.model, run.folder.path / "model")
            results.write_into(run.folder.path)
    hosts.wait_for_all()
    return results


def _results(run: Run, leaves_model: bool, calibration: bool, facts: Mapping[str, Any]) -> Results:
    plan, finished = run.plan, run.finished_folds()
    probabilities: Any = {n: [fit.probabilities for fit in fits] for n, fits in finished.items()}
    examples = plan.predictions(probabilities, run.seeds)
    recordings = examples.by_recording()
    summary = summarize(
        plan,
        examples,
        run.config,
        {number: fits[0].history for number, fits in finished.items()},
        target=run.target,
        baseline=score_baseline(plan, run.examples, finished),
        confidence=_confidence(run, recordings),
        calibrated=calibrated_scores(run, list(finished)) if calibration else {},
        throughput=_throughput(run, finished),
        devices=sorted(
            {name for fits in finished.values() for fit in fits for name in fit.devices}
        ),
        **facts,
    )
    model = final_model(run, None if summary.final_model else 0, summary) if leaves_model else None
    forward = Forward(run.config, run.examples.shape, len(plan.classes))
    return Results(
        **vars(summary),
        predictions=recordings,
        membership=plan.membership(finished),
        predictor=Predictor(model) if model else None,
        samples=sample_inputs(forward, run.examples),
    )


def _confidence(run: Run, tested: Predictions) -> Confidence:
    first, *others = sorted(set(tested.folds.tolist()))
    if others:
        return cross_validated_confidence(tested)
    validation = run.plan.folds[first].validation
    if not (len(validation) and (model := run.model(first))):
        return measure_confidence(tested, None, "One fold leaves nothing to fit it on.")
    followed = run.test(model, validation).by_recording()
    method = "The temperature is fitted on the validation set, and the error is the test set's."
    return measure_confidence(
        tested, Temperature.fit(followed.probabilities[0], followed.true), method
    )


def _throughput(run: Run, finished: Mapping[int, Sequence[FitResult]]) -> Throughput:
    timings = [fit.timing for fits in finished.values() for fit in fits]
    steps, seconds = sum(t.steps for t in timings), sum(t.seconds for t in timings)
    fitted_once = len(run.seeds) * sum(len(run.plan.folds[number].train) for number in finished)
    return Throughput(
        ms_per_step=1000 * seconds / steps if steps else None,
        examples_per_second=(steps * run.config.batch_size or fitted_once) / seconds,
        training_seconds=seconds,
        input_wait_share=sum(timing.waiting for timing in timings) / seconds,
    )
