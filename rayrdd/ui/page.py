"""The job page as one file: live, or saved with every answer that it could ask for."""

import base64
import hashlib
import json
from importlib import resources
from string import Template

from rayrdd.ui.api import Api
from rayrdd.ui.monitor import Monitor
from rayrdd.ui.routes import of_application

_SCRIPTS = ("elements.js", "graph.js", "timeline.js", "views.js", "streams.js", "main.js")


def live() -> str:
    return _filled(None)


def saved(monitor: Monitor, failure: str | None) -> str:
    """`failure` is the traceback that ended the program, if one did."""
    cluster, history = monitor.cluster(), monitor.history
    with history.current():
        api = Api(monitor)
        paths = [
            *("jobs", "streams", "storage/rdd", "allexecutors", "environment"),
            *(f"jobs/{id}{rest}" for id in history.jobs for rest in ("", "/stages")),
            *(f"sql/{id}" for id in history.queries),
            *(f"streams/{id}" for id in history.streams),
        ]
        answers = {one: of_application(api, monitor, cluster, one.split("/"), {}) for one in paths}
        answers["sql?details=false"] = [answers[f"sql/{id}"] for id in history.queries]
        answers[""] = api.application(failure)
    return _filled(answers)


def _filled(answers: object) -> str:
    script, style = "\n".join(map(_asset, _SCRIPTS)), _asset("page.css")
    return Template(_asset("page.html")).substitute(
        script=script,
        script_digest=_digest(script),
        style=style,
        style_digest=_digest(style),
        # With no "<" in it, no text of a user's can end the element that holds it.
        answers=json.dumps(answers, separators=(",", ":")).replace("<", r"\u003c"),
    )


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text("utf-8")


def _digest(text: str) -> str:
    """By which the page's policy lets this script or style run, and no other."""
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
