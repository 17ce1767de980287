"""A CmdStan that compiles in an instant, and a conda channel on loopback that serves it."""

import hashlib
import io
import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from raterflow.toolchain.cmdstan import VERSION


def cmdstan_files(recipe, version=VERSION):
    """`recipe` is the shell line that makes the executable `$@`."""
    return {"makefile": f"CMDSTAN_VERSION := {version}\n%: %.stan\n\t{recipe}\n", "bin/stanc": ""}


def write_cmdstan(home, recipe, version=VERSION):
    for name, text in cmdstan_files(recipe, version).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    return str(home)


@contextmanager
def channel(recipe):
    """Downloads stop half-way for as long as `flowing` is cleared."""
    about = {"name": "cmdstan", "version": VERSION, "build": "0", "build_number": 0}
    about |= {"depends": [], "subdir": "noarch", "noarch": "generic"}
    package = _package(about, cmdstan_files(recipe))
    name = f"cmdstan-{VERSION}-0.tar.bz2"
    record = about | {"sha256": hashlib.sha256(package).hexdigest(), "size": len(package)}
    index = json.dumps({"info": {"subdir": "noarch"}, "packages": {name: record}}).encode()
    served = {"/test/noarch/repodata.json": index, f"/test/noarch/{name}": package}
    state = SimpleNamespace(downloads=0, flowing=threading.Event())
    state.flowing.set()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path in served else 404)
            self.send_header("Content-Length", str(len(served.get(self.path, b""))))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            body = served.get(self.path, b"")
            self.wfile.write(body[: len(body) // 2])
            if body is package:
                state.downloads += 1
                state.flowing.wait(60)
            self.wfile.write(body[len(body) // 2 :])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        state.url = f"http://127.0.0.1:{server.server_port}/test"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield state
        finally:
            state.flowing.set()
            server.shutdown()


def _package(about, cmdstan):
    members = {f"bin/cmdstan/{name}": text for name, text in cmdstan.items()}
    paths = [{"_path": name, "path_type": "hardlink"} for name in members]
    members["info/index.json"] = json.dumps(about)
    members["info/paths.json"] = json.dumps({"paths": paths, "paths_version": 1})
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:bz2") as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive.getvalue()
