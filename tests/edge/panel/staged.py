"""The real panel and recorder around a stand-in controller, for pages about states that a test must set exactly."""

import threading
import time

import uvicorn
from msgspec.structs import replace

from edge.config.schema import CameraConfig, LineConfig
from edge.errors import PickglassError
from edge.line.messages import FrameRef, GetStatus, LoadRecipe, RecipeInfo, Reply, SetTrial, Status
from edge.panel.app import create_app
from edge.panel.panel import Panel
from edge.recipe.store import RecipeStore
from edge.runtime import worker
from edge.runtime.client import UnitNotRunning
from edge.runtime.ring import map_of
from tests.edge.links.peers import HOST, free_port
from tests.edge.panel.served import Client
from tests.edge.records.feeding import FedUnit, config_in, finding, outcome, wait_for


class StagedUnit(FedUnit):
    """While `is_frozen`, it lets every command run out of time. `refusal` is its answer to a change of recipe."""

    def __init__(self, folder, kind="web", lanes=1, **sections):
        line, camera = LineConfig(kind, lanes=lanes), CameraConfig("folder")
        super().__init__(config_in(folder, save_pass_every_s=0, name="loom", line=line, camera=camera, **sections))
        self.store, self.frames, self.is_frozen, self.refusal = RecipeStore(folder), {}, False, None
        self._port = free_port()
        self.url = f"http://{HOST}:{self._port}"
        self.http = Client(self.url)

    def __enter__(self):
        self.serve()
        return super().__enter__()

    def __exit__(self, *_):
        self.stop_serving()
        self.http.close()
        super().__exit__()

    def serve(self):
        self.panel = Panel(self.config, self)
        settings = uvicorn.Config(
            create_app(self.panel), HOST, self._port, log_level="error", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(settings)
        self._serving = threading.Thread(target=self._server.run, daemon=True)
        self._serving.start()
        wait_for(lambda: self._server.started)

    def stop_serving(self):
        self._server.should_exit = True
        self._serving.join()
        self.panel.close()

    def run(self, name, recipe):
        stored = self.store.add(name, recipe)
        self.send(LoadRecipe(name, digest=stored.digest)).check()
        return stored

    def show(self, pixels):
        """Put a frame under the camera."""
        ref = FrameRef(0, time.monotonic_ns())
        self.frames[ref] = pixels
        self.fields["newest_frame"] = ref
        return ref

    def judge(self, pixels, inspector, *defects):
        """Inspect a frame as a worker does, and record it as one part. `defects` replace the boxes that it finds."""
        ref = self.show(pixels)
        verdict, search = inspector.examine(pixels, exact_size=True, deadline=float("inf"))
        self.frames[map_of(ref)] = worker.frame_map(search, inspector.manifest.view.size)
        findings = tuple(
            replace(finding(100 * self.part + n), defect=each) for n, each in enumerate(defects or verdict.defects)
        )
        self.part += 1
        fields = {"frame": ref, "findings": findings, "pose": verdict.pose, "recipe": self.fields["recipe"]}
        self.fields["last"] = outcome(self.part, verdict.reason, score=verdict.score, **fields)
        self._put(self.fields["last"])
        return verdict

    def frame(self, ref):
        return self.frames.get(ref) if ref.serial > 10**6 else super().frame(ref)

    def status(self):
        return self.send(GetStatus()).status

    def send(self, command, timeout=5):
        if self.is_frozen:
            time.sleep(timeout)
            raise UnitNotRunning("the unit does not answer (timed out)", "see its log")
        match command:
            case GetStatus():
                last = self.fields.get("last")
                return Reply(True, status=Status(at=last.at if last else time.monotonic(), **self.fields))
            case SetTrial(on):
                self.fields |= {"trial": on, "state": "trial" if on else "ready"}
            case LoadRecipe() if self.refusal:
                return Reply.refusal(PickglassError(self.refusal, "teach a lighter one"))
            case LoadRecipe(name, number, digest):
                self.store.activate(stored := self.store.find(name, number, digest))
                sensitivity = self.store.load(stored).manifest.sensitivity
                self.fields["recipe"] = RecipeInfo(
                    name, stored.number, stored.digest, stored.revision, sensitivity, 5, 640
                )
        return super().send(command)
