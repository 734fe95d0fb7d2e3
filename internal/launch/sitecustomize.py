"""Tells terraform-provider-dataflow of each job that Beam submits, whatever its options are.

Python imports this file at its start, because the provider puts it first on PYTHONPATH.
It must suit every Python and Beam that Dataflow runs.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import importlib.machinery
import importlib.util
import json
import os
import sys
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_CLIENT_MODULE = "apache_beam.runners.dataflow.internal.apiclient"

with open(os.path.join(_HERE, "settings.json"), encoding="utf-8") as _file:
    settings = json.load(_file)
_abbreviated: set[str] = set()


def _announce(**fields: object) -> None:
    try:
        with open(os.path.join(_HERE, "announcements"), "a", encoding="utf-8") as file:
            file.write(json.dumps(fields) + "\n")
    except FileNotFoundError:
        os._exit(1)  # The provider is dead, so nobody would track the job.


def _wrap(owner: type, name: str, wrapper: Any) -> None:
    if hasattr(owner, name):
        setattr(owner, name, functools.partialmethod(wrapper, getattr(owner, name)))


def _note_abbreviation(self: Any, method: Any, argument: str) -> Any:
    matches, name = method(self, argument), argument.split("=")[0][2:]
    if matches and name in settings["options"]:
        _abbreviated.add(name)
        if name == "runner":  # No job may follow, at which to check.
            print(f"argparse took for abbreviations: {[name]}", file=sys.stderr)
    return matches


def _require_options(self: Any, method: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
    """Refuses a job that lacks an option, such as its account, which a program's parser took."""
    flags = getattr(options, "_flags", None)
    reached = {str(flag).split("=")[0][2:] for flag in (sys.argv if flags is None else flags)}
    reached.update(name for name, value in getattr(options, "_all_options", {}).items() if value)
    if _abbreviated - reached:
        raise ValueError(f"argparse took for abbreviations: {sorted(_abbreviated - reached)}")
    return method(self, options, *args, **kwargs)


def _build_in_turn(build: Any, setup_file: str, *args: Any, **kwargs: Any) -> Any:
    """Covers a setup file that is set in code, and that of a further pipeline."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ImportError, OSError):  # Not every system has such locks.
            import fcntl

            folder = os.open(os.path.dirname(os.path.abspath(setup_file)), os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        return build(setup_file, *args, **kwargs)


def _patch(beam: Any) -> None:
    client = beam.DataflowApplicationClient

    def keep_journal_labels(self: Any, method: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        cloud = options.view_as(beam.GoogleCloudOptions)
        own = cloud.labels or []
        own = [str(own)] if isinstance(own, (str, dict)) else list(own)
        dropped = [f"{k}={v}" for k, v in settings["labels"].items() if k not in str(own)]
        if dropped:
            cloud.labels = own + dropped
        return method(self, options, *args, **kwargs)

    def start_added_job(self: Any, method: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        """Gives a later pipeline only the state of its own predecessor, if it has one."""
        cloud = options.view_as(beam.GoogleCloudOptions)
        update, snapshot = cloud.update, cloud.create_from_snapshot
        if submitted:
            cloud.update = update and cloud.job_name in settings["running"]
            cloud.create_from_snapshot = None if snapshot == settings["snapshot"] else snapshot
        try:
            return method(self, options, *args, **kwargs)
        finally:
            cloud.update, cloud.create_from_snapshot = update, snapshot

    def rehearse(self: Any, method: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        if settings["stub"]:
            options.view_as(beam.GoogleCloudOptions).dataflow_endpoint = settings["stub"]
        return method(self, options, *args, **kwargs)

    def announce_job(self: Any, method: Any, job: Any) -> Any:
        if settings["template"]:
            raise ValueError("No job is submitted: --template_location did not reach Beam.")
        cloud, proto = self.google_cloud_options, job.proto
        request = getattr(proto, "client_request_id", None) or getattr(proto, "clientRequestId", "")
        about = {"project": cloud.project, "region": cloud.region, "name": proto.name}
        _announce(requestID=request, **about)
        response = method(self, job)
        submitted.append(response.id)
        _announce(requestID=request, id=response.id, **about)
        return response

    def announce_wait(self: Any, method: Any, job_id: str, *args: Any, **kwargs: Any) -> Any:
        if job_id not in waited:
            waited.add(job_id)
            _announce(waits=True)
        return method(self, job_id, *args, **kwargs)

    def note_bounded_wait(self: Any, method: Any, duration: Any = None) -> Any:
        if duration:  # More may follow it.
            waited.add(self.job_id())
        else:
            waited.discard(self.job_id())
        return method(self, duration)

    def announce_pipeline(self: Any, method: Any, *args: Any, **kwargs: Any) -> Any:
        _announce(builds=True)
        return method(self, *args, **kwargs)

    def list_once(self: Any, method: Any, job_name: str) -> Any:
        # Beam 2.79 starts over at the last page, for ever.
        jobs = getattr(self, "_jobs_client", None)
        if jobs is not None:
            list_jobs = jobs.list_jobs

            def first_page_once(request: Any, *args: Any, **kwargs: Any) -> Any:
                if request.page_token == "" and listed:
                    raise ValueError(f"No running job named {job_name!r} exists to be updated.")
                listed.append(request)
                return list_jobs(request, *args, **kwargs)

            listed: list[Any] = []
            jobs.list_jobs = first_page_once
        return method(self, job_name)

    waited: set[str] = set()
    submitted: list[str] = []
    _wrap(beam.Job, "__init__", start_added_job)
    _wrap(beam.Job, "__init__", keep_journal_labels)
    _wrap(beam.Job, "__init__", _require_options)
    _wrap(client, "__init__", rehearse)
    _wrap(client, "submit_job_description", announce_job)
    _wrap(client, "list_messages", announce_wait)
    pipeline = getattr(sys.modules.get("apache_beam.pipeline"), "Pipeline", None)
    if pipeline is not None:
        _wrap(pipeline, "__init__", announce_pipeline)
        _wrap(pipeline, "run", announce_pipeline)
    runner = sys.modules.get("apache_beam.runners.dataflow.dataflow_runner")
    if hasattr(runner, "DataflowPipelineResult") and not settings["template"]:  # That has no job.
        _wrap(vars(runner)["DataflowPipelineResult"], "wait_until_finish", note_bounded_wait)
    _wrap(client, "job_id_for_name", list_once)
    build = getattr(getattr(beam, "Stager", None), "_build_setup_package", None)
    if build is not None:
        beam.Stager._build_setup_package = staticmethod(functools.partial(_build_in_turn, build))


class _PatchOnImport:
    """Leaves importing Beam to the program, which may set up its path or its logging first."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = name == _CLIENT_MODULE and importlib.machinery.PathFinder.find_spec(name, path)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: Any) -> None:
            execute(module)
            if module.__name__ == _CLIENT_MODULE:  # An archive's modules share one loader.
                _patch(module)

        spec.loader.exec_module = execute_and_patch
        return spec


def _load_hidden_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_wrap(argparse.ArgumentParser, "_get_option_tuples", _note_abbreviation)
sys.meta_path.insert(0, _PatchOnImport())
_load_hidden_sitecustomize()
