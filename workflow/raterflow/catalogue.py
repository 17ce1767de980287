"""The schema of every table, by name."""

from raterflow.outcomes import results as outcomes
from raterflow.ratings import results as model
from raterflow.ratings.agreement import results as agreement
from raterflow.ratings.checks import results as checks
from raterflow.ratings.continuous import results as continuous
from raterflow.reading import results as reading
from raterflow.slides import results as slides
from raterflow.trial import results as trial

TABLES = {
    name: schema
    for part in (reading, model, agreement, checks, continuous, trial, outcomes, slides)
    for name, schema in part.TABLES.items()
}
