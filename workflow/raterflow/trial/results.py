"""The result tables of the `trial` section, as Pandera schemas."""

import pandera.polars as pa
import polars as pl

from raterflow.ratings.columns import counts, keys, numbers, table

_RATE = counts("responders", "patients") | numbers("rate", "lower", "upper")
_RATE |= numbers("difference", "difference_lower", "difference_upper", "p", nullable=True)
_DESIGN = keys("panel", "bridges", "baseline")


def _maybe_counts(*names: str) -> dict[str, pa.Column]:
    return {name: pa.Column(pl.Int64, nullable=True) for name in names}


TABLES = {
    "treatment_effect": table(
        "Each arm against the control: on the latent scale, and in the chance of improving.",
        keys("scale", "visit", "method", "arm", "versus", "quantity"),
        numbers("median", "mean", "lower", "upper") | numbers("pd", nullable=True),
    ),
    "follow_up": table(
        "How many of each arm's patients were randomised, and assessed at each visit.",
        keys("scale", "visit", "arm"),
        counts("randomised", "patients", "ratings"),
    ),
    "responders": table(
        "Responder rates by arm, with the risk difference from the control and Fisher's test.",
        keys("rule", "bridges", "role", "rater", "population", "arm"),
        _RATE,
    ),
    "eligibility": table(
        "How many patients are eligible by each rater's scores, and by the panel's.",
        keys("bridges", "role", "rater", "population"),
        counts("eligible", "patients"),
    ),
    "endpoint_agreement": table(
        "How far readers agree on who is eligible, and on who responded.",
        keys("kind", "rule", "bridges", "rater", "versus", "coefficient"),
        numbers("estimate", "lower", "upper") | counts("n") | _maybe_counts("disputed"),
    ),
    "patient_endpoints": table(
        "Whether each patient meets each rule, by each rater's scores and by the panel's.",
        keys("kind", "rule", "role", "rater", "patient"),
        keys("arm") | {"meets": pa.Column(pl.Boolean)},
    ),
    "panels": table(
        "What each way of reading a planned trial costs, and what it makes of the true effect.",
        _DESIGN,
        numbers("misclassified", "reads_per_case", "adjudicated", "screened_per_patient")
        | numbers("reads_per_patient", "truly_ineligible", "response_without_change")
        | numbers("control_response", "treated_response", "dilution")
        | _maybe_counts("patients_needed", "needed_lower", "needed_upper"),
    ),
    "power": table(
        "The power of simulated trials, and its range over the readers that a trial might get.",
        _DESIGN | counts("patients_per_arm"),
        numbers("power", "lower", "upper"),
    ),
    "study_size": table(
        "The items that a reliability study needs for an ICC interval of the wanted width.",
        keys("raters") | counts("readers", "reads"),
        _maybe_counts("items", "items_upper", "ratings") | numbers("narrowest"),
    ),
    "plan_inputs": table(
        "What the plans assume of the readers.",
        keys("quantity"),
        numbers("median", "lower", "upper"),
    ),
    "slide_stages": table(
        "Each visit's fractions of area by stage, and its weighted mean stage.",
        keys("patient", "visit") | {"stage": pa.Column(pl.Int64)},
        keys("arm") | numbers("fraction", "mean_stage") | counts("slides"),
    ),
    "delta": table(
        "Each patient's DELTA score from the first visit to the last, or why there is none.",
        keys("patient"),
        keys("arm")
        | numbers("mean_before", "mean_after", "distance", "delta", nullable=True)
        | {"responder": pa.Column(pl.Boolean, nullable=True)}
        | keys("reason"),
    ),
    "delta_responders": table(
        "Responder rates by arm at the study's threshold on DELTA, and at others.",
        numbers("threshold") | keys("arm"),
        {"chosen": pa.Column(pl.Boolean)} | _RATE,
    ),
    "delta_groups": table(
        "DELTA in two groups of patients, with the Mann-Whitney test.",
        keys("by", "within", "group", "versus"),
        counts("patients", "versus_patients")
        | numbers("median", "versus_median", "probability_lower", "p"),
    ),
    "delta_members": table(
        "The group of each patient in each comparison of DELTA.",
        keys("by", "patient"),
        keys("group"),
    ),
    "trial_notes": table(
        "What was left out of the trial's results, and why.", keys("topic", "text"), {}
    ),
}
