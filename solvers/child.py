"""Runs back ends in child processes, where they can print, crash or be killed without harm.

A job is a function that takes `send` and its arguments, and sends lines of bytes. The other end of
the pipes is in worker.py. Children are plain subprocesses, so daemons can start them too.
"""

import atexit
import json
import os
import pickle
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from csbp.model.control import BeyondReach, Control, available_cores

from .worker import END

_START = "import sys; sys.path[:] = sys.argv[3:]; import csbp.solvers.worker as w; w.serve()"
_POLL = 0.02
_GATHER = 0.002  # a pause after each read, so that solutions arrive in batches
_RETIRE_AFTER = 10.0  # a job this long may leave much memory behind, and dwarfs a fresh start


class Crashed(RuntimeError):
    """The child died in the middle of a job."""


def run(
    name: str,
    job: Callable[..., None],
    arguments: tuple[Any, ...],
    receive: Callable[[list[bytes]], None],
    control: Control,
) -> None:
    """Run `job(send, *arguments)` in a child, and give `receive` its lines as they come.

    Any exception here, from `receive` and `control.check` too, kills the child.
    """
    control.check()
    request, started = pickle.dumps((job, arguments)), time.monotonic()
    child, reusable = _take(), False
    try:
        outcome = child.exchange(request, receive, control)
        if outcome is None:
            raise Crashed(f"the {name} back end crashed: {child.last_words()}")
        kind, message = outcome
        reusable = kind != "failed" and time.monotonic() - started < _RETIRE_AFTER
        if kind == "refused":
            raise BeyondReach(f"{name}: {message}")
        if kind == "failed":
            raise RuntimeError(f"the {name} back end failed: {message}")
    finally:
        if reusable and len(_idle) < available_cores():
            _idle.append(child)
        else:
            child.end()


class _Child:
    def __init__(self) -> None:
        their_requests, requests = os.pipe()
        replies, their_replies = os.pipe()
        os.set_blocking(requests, False)
        self.requests = os.fdopen(requests, "wb", buffering=0)
        self.replies = os.fdopen(replies, "rb", buffering=0)
        self.printed = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (lives with the child)
        theirs = (their_requests, their_replies)
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, (*theirs, *sys.path))],
                stdin=subprocess.PIPE,  # never written: the child dies when it closes
                stdout=self.printed,
                stderr=self.printed,
                bufsize=0,
                pass_fds=theirs,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        _living.add(self)

    def exchange(
        self, request: bytes, receive: Callable[[list[bytes]], None], control: Control
    ) -> list[str] | None:
        """Pass on one job's lines. Returns how it ended, or None if the child died."""
        self.printed.seek(0)
        self.printed.truncate()
        unsent, unfinished = memoryview(request), b""
        with selectors.DefaultSelector() as selector:
            selector.register(self.requests, selectors.EVENT_WRITE)
            while unsent:
                control.check()
                if selector.select(_POLL):
                    try:
                        unsent = unsent[self.requests.write(unsent) or 0 :]
                    except BrokenPipeError:
                        return None
            selector.unregister(self.requests)
            selector.register(self.replies, selectors.EVENT_READ)
            while True:
                control.check()
                if not selector.select(_POLL):
                    continue
                if not (chunk := self.replies.read(2**20)):
                    return None
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                ending = lines.pop() if lines and lines[-1].startswith(END) else None
                if lines:
                    receive(lines)
                if ending:
                    return list(json.loads(ending.removeprefix(END)))
                if len(chunk) < 2**14:
                    time.sleep(_GATHER)

    def last_words(self) -> str:
        """How the child died, with the end of what it printed."""
        status = self.process.wait()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self.printed.seek(max(0, self.printed.tell() - 300))
        printed = " ".join(self.printed.read().decode(errors="replace").split())
        return f"{how}; it last printed: {printed}" if printed else str(how)

    def end(self) -> None:
        self.process.kill()
        self.close_pipes()
        self.process.wait()

    def close_pipes(self) -> None:
        _living.discard(self)
        assert self.process.stdin
        for pipe in (self.requests, self.replies, self.printed, self.process.stdin):
            pipe.close()


# Their single operations are atomic, so no lock is needed, and none can be held across a fork.
_idle: deque[_Child] = deque()
_living: set[_Child] = set()


def _take() -> _Child:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.end()
        return child
    return _Child()


@atexit.register
def end_idle_children() -> None:
    with suppress(IndexError):
        while True:
            _idle.pop().end()


def _disown() -> None:
    """A forked process must neither talk to its parent's children nor keep them alive."""
    _idle.clear()
    for child in list(_living):
        child.close_pipes()
        child.process.returncode = 0  # not ours to wait for


os.register_at_fork(after_in_child=_disown)
