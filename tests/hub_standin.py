"""A Hugging Face Hub on loopback, with just what the real clients call, and faults on demand."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "hf_" + "standIn" * 5
LARGE = (".parquet", ".png")


class RefusalError(Exception):
    def __init__(self, status, code=None, message="refused"):
        self.reply = status, {"error": message}, {"X-Error-Message": message}
        if code:
            self.reply[2]["X-Error-Code"] = code


@dataclass
class Repository:
    private: bool
    commits: dict = field(default_factory=dict)
    branches: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)

    def commit(self, files, branch="main"):
        summary = repr((len(self.commits), sorted((n, git_id(d)) for n, d in files.items())))
        self.branches[branch] = hashlib.sha1(summary.encode()).hexdigest()
        self.commits[self.branches[branch]] = files
        return self.branches[branch]

    def resolve(self, revision):
        commit = (self.branches | self.tags).get(revision, revision)
        if commit not in self.commits:
            raise RefusalError(404, "RevisionNotFound")
        return commit

    def files(self, revision="main"):
        return self.commits[self.resolve(revision)]


def git_id(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def entry(name, data):
    found = {"type": "file", "path": name, "size": len(data), "oid": git_id(data)}
    if name.endswith(LARGE):
        lfs = {"oid": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}
        found |= {"lfs": lfs, "oid": git_id(repr(lfs).encode())}
    return found


class StandIn:
    """`fault(number, method, path)` may return a status, "drop" or "lose" for a request."""

    def __init__(self):
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                hub._serve(self)

            do_GET = do_HEAD = do_POST = do_PUT = serve  # noqa: N815

            def log_message(self, *arguments):
                pass

        self.reset()
        self._lock = threading.RLock()
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def reset(self):
        self.repos, self.objects, self.requests = {}, {}, []
        self.fault = lambda number, method, path: None

    def _serve(self, request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        url = urlsplit(request.path)
        self.requests.append((request.command, url.path))
        fault = self.fault(len(self.requests) - 1, request.command, url.path)
        if fault == "drop":
            return
        try:
            if isinstance(fault, int):
                raise RefusalError(
                    fault, message=f"trouble with {request.headers['Authorization']}"
                )
            with self._lock:
                status, data, headers = self._answer(
                    request, unquote(url.path), parse_qs(url.query), body
                )
        except RefusalError as refusal:
            status, data, headers = refusal.reply
        if fault == "lose":
            return
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        request.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            request.send_header(name, value)
        request.end_headers()
        if request.command != "HEAD":
            request.wfile.write(data)

    def _answer(self, request, path, query, body):
        if path.startswith("/lfs/"):
            self.objects[hashlib.sha256(body).hexdigest()] = body
            return 200, {}, {}
        login = request.headers["Authorization"]
        if login not in (None, f"Bearer {TOKEN}"):
            raise RefusalError(401, message="Invalid credentials in Authorization header")
        if path == "/api/validate-yaml":
            return 200, {}, {}
        if not login and request.command == "POST" and "/paths-info/" not in path:
            raise RefusalError(401)
        if path == "/api/repos/create":
            return self._create(json.loads(body))
        parts = re.fullmatch(
            r"(?:/api)?/(?:datasets|spaces)/([^/]+/[^/]+?)(?:\.git)?(?:/([^/]+)(?:/([^/]+)/?(.*))?)?",
            path,
        )
        repo = parts and self.repos.get(parts[1])
        if not repo or (repo.private and not login):
            raise RefusalError(404 if login else 401, "RepoNotFound")
        name, action, revision, rest = parts.groups()
        if action == "resolve":
            return self._download(repo, revision, rest, request.headers["Range"])
        return 200, self._call(repo, name, action, revision or "main", rest, query, body), {}

    def _create(self, asked):
        name = f"{asked['organization']}/{asked['name']}"
        reply = {"url": f"{self.url}/{asked['type']}s/{name}"}
        if name in self.repos:
            return 409, reply, {}
        self.repos[name] = Repository(private=asked.get("visibility") == "private")
        self.repos[name].commit({".gitattributes": b"*.parquet filter=lfs\n"})
        return 200, reply, {}

    def _download(self, repo, revision, name, span):
        if name not in repo.files(revision):
            raise RefusalError(404, "EntryNotFound")
        data = repo.files(revision)[name]
        headers = {"X-Repo-Commit": repo.resolve(revision), "ETag": f'"{git_id(data)}"'}
        if not span:
            return 200, data, headers
        first, last = span.removeprefix("bytes=").split("-")
        return 206, data[int(first) : int(last or len(data)) + 1], headers

    def _call(self, repo, name, action, revision, rest, query, body):
        if action in (None, "revision"):
            siblings = [{"rfilename": file} for file in repo.files(revision)]
            return {
                "id": name,
                "private": repo.private,
                "sha": repo.resolve(revision),
                "siblings": siblings,
            }
        if action == "refs":
            kinds = {"branches": repo.branches, "tags": repo.tags, "converts": {}}
            return {
                kind: [
                    {"name": n, "ref": f"refs/{kind}/{n}", "targetCommit": c}
                    for n, c in refs.items()
                ]
                for kind, refs in kinds.items()
            }
        if action in ("tree", "paths-info"):
            files = repo.files(revision)
            folders = {n[: m.start()] for n in files for m in re.finditer("/", n)}
            listed = [{"type": "directory", "path": f, "oid": "0" * 40} for f in sorted(folders)]
            listed += [entry(*file) for file in files.items()]
            if action == "paths-info":
                return [item for item in listed if item["path"] in parse_qs(body.decode())["paths"]]
            if rest and rest not in folders:
                raise RefusalError(404, "EntryNotFound")
            inside = ".+" if query.get("recursive", [""])[0].lower() == "true" else "[^/]+"
            return [
                i
                for i in listed
                if re.fullmatch(re.escape(rest and rest + "/") + inside, i["path"])
            ]
        if action == "commit":
            return self._commit(
                repo, name, revision, [json.loads(line) for line in body.splitlines()]
            )
        return self._write(repo, action, revision, json.loads(body))

    def _write(self, repo, action, revision, asked):
        if action == "preupload":
            modes = {
                f["path"]: "lfs" if f["path"].endswith(LARGE) else "regular" for f in asked["files"]
            }
            return {
                "files": [
                    {"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()
                ]
            }
        if action == "info":
            for wanted in asked["objects"]:
                if wanted["oid"] not in self.objects:
                    wanted["actions"] = {"upload": {"href": f"{self.url}/lfs/{wanted['oid']}"}}
            return {"transfer": "basic", "objects": asked["objects"]}
        refs, name, target = (
            (repo.tags, asked["tag"], revision)
            if action == "tag"
            else (repo.branches, revision, asked["startingPoint"])
        )
        if name in refs:
            raise RefusalError(409)
        refs[name] = repo.resolve(target)
        return {}

    def _commit(self, repo, name, branch, lines):
        if lines[0]["value"].get("parentCommit", repo.branches[branch]) != repo.branches[branch]:
            raise RefusalError(412, message="A commit has happened since")
        files = dict(repo.files(branch))
        for kind, change in ((line["key"], line["value"]) for line in lines[1:]):
            if kind == "deletedFile":
                del files[change["path"]]
            elif kind == "lfsFile":
                files[change["path"]] = self.objects[change["oid"]]
            else:
                files[change["path"]] = base64.b64decode(change["content"])
        commit = repo.commit(files, branch)
        return {"commitUrl": f"{self.url}/datasets/{name}/commit/{commit}", "commitOid": commit}
