"""Which raters are readers. A consensus among them would inflate every measure of agreement."""

import re
from collections.abc import Iterable, Mapping

from raterflow.reading.problems import Problems
from raterflow.study.schema import Role
from raterflow.study.text import fold, quote, scalar, some, suggestion, words

_TELLTALES: dict[Role, str] = {
    "reference": r"[ck]onsens\w*|referen\w*|ref|gold\w*|\w*truth|adjudicat\w*|majority|final"
    r"|mean|median|average",
    "model": r"algo\w*|model|ai|ml|cnn|automat\w*|predict\w*",
}


def likely_role(rater: str) -> Role | None:
    """The role that a rater's name hints at, if it is not that of a reader."""
    parts = words(rater)
    return next(
        (role for role, hint in _TELLTALES.items() if any(re.fullmatch(hint, p) for p in parts)),
        None,
    )


def roles_of(
    raters: Iterable[str], declared: Mapping[str, Role], problems: Problems
) -> dict[str, Role]:
    by_fold = {fold(rater): rater for rater in sorted(raters) if rater}
    roles: dict[str, Role] = {}
    for name, role in declared.items():
        if fold(name) in by_fold:
            roles[by_fold[fold(name)]] = role
        else:
            problems.add(
                "roles",
                f"`roles` names {quote(name)}, who is not among the raters "
                f"({some(by_fold.values())}).{suggestion(name, by_fold.values())}",
            )
    return roles


def refuse_undeclared(raters: Iterable[str], roles: Mapping[str, Role], problems: Problems) -> None:
    for rater in sorted(raters):
        if rater not in roles and (role := likely_role(rater)):
            problems.add(
                "roles",
                f"The rater {quote(rater)} looks like a {role}, not one of the readers. Add "
                f"`roles: {{{scalar(rater)}: {role}}}` under `ratings`, or else the role "
                "`reader`.",
            )
