"""The queue of fits, the thread that runs them, and their checkpoints."""

import dataclasses
import json
import logging
import secrets
import shutil
import threading
import time
from pathlib import Path
from typing import Any

from anyrast import files
from anyrast.circles import Drawing, Settings, describe_backend, fit, pictures

MAX_UPLOAD_BYTES = 64 << 20
MAX_UPLOAD_PIXELS = 1 << 26
MAX_WAITING = 16
MAX_KEPT = 100
PREVIEW_SIDE = 768

_CHECKPOINT_VERSION = 1
_CHECKPOINT_SECONDS = 2
_MAX_CURVE_POINTS = 400
# An exact fit has no finite PSNR, and JSON has no infinity.
_MAX_PSNR = 100.0

_log = logging.getLogger(__name__)


class ConflictError(Exception):
    """The job is not in a state that allows this."""


class QueueFullError(Exception):
    """Too many jobs are waiting."""


@dataclasses.dataclass(eq=False)
class Job:
    """One fit. Its folder holds the upload, a preview of it, and the checkpoint."""

    folder: Path
    name: str
    backend: str
    device: str
    background: str | None
    drawing: Drawing
    created: float
    state: str = "queued"
    error: str | None = None
    curve: list[tuple[float, float]] = dataclasses.field(default_factory=list)
    """Seconds of fitting and PSNR. It is replaced rather than changed, so that readers need no lock."""
    stop: threading.Event = dataclasses.field(default_factory=threading.Event)
    cancelling: bool = False

    _STORED = ("name", "backend", "device", "background", "created", "state", "error", "curve")

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def started(self) -> bool:
        return self.drawing.cost is not None

    @property
    def upload(self) -> Path:
        return self.folder / "upload"

    @property
    def preview(self) -> Path:
        return self.folder / "preview.png"

    def status(self) -> dict[str, Any]:
        # The state first: once it is final, so is everything read after it.
        state, drawing = self.state, self.drawing
        seconds, psnr = self.curve[-1] if self.curve else (0.0, None)
        return {
            "id": self.id,
            "name": self.name,
            "state": state,
            "error": self.error,
            "backend": self.device,
            "width": drawing.width,
            "height": drawing.height,
            "settings": dataclasses.asdict(drawing.settings),
            "circles": len(drawing.circles),
            "progress": drawing.progress,
            "seconds": seconds,
            "psnr": psnr,
        }

    def record(self, drawing: Drawing, seconds: float) -> None:
        assert drawing.psnr is not None
        self.drawing = drawing
        kept = self.curve if len(self.curve) < _MAX_CURVE_POINTS else self.curve[::2]
        self.curve = [*kept, (round(seconds, 3), round(min(drawing.psnr, _MAX_PSNR), 3))]

    def save(self) -> None:
        stored = {name: getattr(self, name) for name in self._STORED}
        text = json.dumps({"version": _CHECKPOINT_VERSION, **stored, "drawing": self.drawing.to_dict()})
        files.write_bytes(self.folder / "job.json", text.encode())

    @classmethod
    def load(cls, checkpoint: Path) -> "Job":
        stored = json.loads(checkpoint.read_bytes())
        if stored["version"] != _CHECKPOINT_VERSION:
            raise ValueError(f"it has version {stored['version']}, but this anyrast reads {_CHECKPOINT_VERSION}")
        fields = {name: stored[name] for name in cls._STORED}
        return cls(checkpoint.parent, drawing=Drawing.from_dict(stored["drawing"]), **fields)


class Jobs:
    """Runs one job at a time, oldest first. Jobs that a restart cut short go on from their checkpoints."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder
        self._changed = threading.Condition()
        self.closed = False
        loaded = []
        for checkpoint in folder.glob("*/job.json"):
            try:
                loaded.append(Job.load(checkpoint))
            except (OSError, ValueError, KeyError, TypeError) as error:
                _log.warning("Leaving out the job in %s: %r", checkpoint, error)
        self._jobs = {job.id: job for job in sorted(loaded, key=lambda job: job.created)}
        for job in loaded:
            if job.active:
                job.state = "queued"
        self._worker = threading.Thread(target=self._work, name="anyrast-jobs", daemon=True)
        self._worker.start()

    def all(self) -> list[Job]:
        with self._changed:
            return list(self._jobs.values())

    def find(self, job_id: str) -> Job | None:
        return self._jobs.get(job_id)

    def check_room(self) -> None:
        if sum(job.state == "queued" for job in self.all()) >= MAX_WAITING:
            raise QueueFullError(f"{MAX_WAITING} jobs are waiting already: try again later")

    def submit(self, upload: bytes, name: str, settings: Settings, backend: str, background: str | None) -> Job:
        device = describe_backend(backend)
        if background is not None:
            pictures.parse_color(background)
        picture = files.read_image(upload, max_pixels=MAX_UPLOAD_PIXELS, name=name)
        height, width = picture.shape[:2]
        blank = Drawing(width, height, [], settings=settings, progress=0)  # type: ignore[arg-type]
        preview = pictures.resized(picture, *blank.size_at(min(width, blank.width_within(PREVIEW_SIDE))))
        job = Job(self._folder / secrets.token_hex(8), name, backend, device, background, blank, time.time())
        try:
            files.write_bytes(job.upload, upload)
            files.write_image(job.preview, preview)
            with self._changed:
                self.check_room()
                job.save()
                self._jobs[job.id] = job
                self._changed.notify()
        except BaseException:
            shutil.rmtree(job.folder, ignore_errors=True)
            raise
        with self._changed:
            for old in [kept for kept in self._jobs.values() if not kept.active][:-MAX_KEPT]:
                self.delete(old)
        return job

    def cancel(self, job: Job) -> None:
        """Stops the job and keeps its best drawing."""
        with self._changed:
            if job.state == "queued":
                job.state = "cancelled"
                job.save()
            elif job.state == "running":
                job.cancelling = True
                job.stop.set()

    def resume(self, job: Job) -> None:
        with self._changed:
            if job.state not in ("cancelled", "failed") or job.id not in self._jobs:
                raise ConflictError(f"only a cancelled or failed job can be resumed, and this one is {job.state}")
            self.check_room()
            job.state, job.error, job.cancelling = "queued", None, False
            job.stop.clear()
            job.save()
            self._changed.notify()

    def delete(self, job: Job) -> None:
        with self._changed:
            if job.active:
                raise ConflictError(f"the job is {job.state}: cancel it first")
            if self._jobs.pop(job.id, None):
                shutil.rmtree(job.folder, ignore_errors=True)

    def close(self) -> None:
        """Stops the running job at a checkpoint, from which the next start goes on."""
        with self._changed:
            self.closed = True
            for job in self._jobs.values():
                job.stop.set()
            self._changed.notify()
        self._worker.join()

    def _take(self) -> Job | None:
        with self._changed:
            while not self.closed:
                for job in self._jobs.values():
                    if job.state == "queued":
                        job.state = "running"
                        return job
                self._changed.wait()
        return None

    def _work(self) -> None:
        while job := self._take():
            try:
                _run(job)
            except Exception as error:  # One job's failure must not stop the queue.
                _log.warning("Job %s failed: %r", job.id, error)
                job.error = str(error) or type(error).__name__
            with self._changed:
                unfinished = "cancelled" if job.cancelling else "queued"
                job.state = "failed" if job.error else "done" if job.drawing.progress == 1 else unfinished
                _checkpoint(job)


def _checkpoint(job: Job) -> None:
    """A full disk costs the checkpoint, but not the drawing, which can still be downloaded."""
    try:
        job.save()
    except OSError as error:
        _log.warning("Cannot save job %s: %s", job.id, error)


def _run(job: Job) -> None:
    began = time.monotonic() - job.status()["seconds"]
    next_checkpoint = 0.0

    def on_progress(drawing: Drawing) -> None:
        nonlocal next_checkpoint
        job.record(drawing, time.monotonic() - began)
        if time.monotonic() >= next_checkpoint:
            _checkpoint(job)
            next_checkpoint = time.monotonic() + _CHECKPOINT_SECONDS

    drawing = fit(
        job.upload,
        **dataclasses.asdict(job.drawing.settings),
        background=None if job.started else job.background,
        resume=job.drawing if job.started else None,
        backend=job.backend,
        on_progress=on_progress,
        stop=job.stop,
    )
    job.record(drawing, time.monotonic() - began)
