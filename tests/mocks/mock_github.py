"""The few calls of GitHub's API that auto-loop makes, for the real `gh` to reach as its HTTP proxy.

The one argument is a JSON file that holds the whole state. It is read and written at each request:

  repositories  {"OWNER/NAME": the path of its bare git repository}
  issues        {"OWNER/NAME/NUMBER": the issue}
  permissions   {"OWNER/NAME/LOGIN": "admin", "write" or "read"}
  pulls         the pull requests, oldest first
  rate_limited  requests whose "METHOD PATH" holds this text are over the limit

The paths, fields, statuses and limits follow GitHub's REST and GraphQL references.
"""

import json
import re
import subprocess
import sys
from http.server import HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from scripted_server import ScriptedHandler

TOKEN = "dummy-token-for-the-mock"
SITE = "http://github.localhost"
NOT_FOUND = 404, {"message": "Not Found"}
DRAFT_AFTER = {"markPullRequestReadyForReview": False, "convertPullRequestToDraft": True}


def invalid(**error):
    return 422, {"message": "Validation Failed", "errors": [{"resource": "PullRequest", **error}]}


def graphql(state, given):
    variables = given["variables"]
    for mutation, draft in DRAFT_AFTER.items():
        if mutation + "(input: {pullRequestId: $id})" in given["query"]:
            next(pull for pull in state["pulls"] if pull["node_id"] == variables["id"])["draft"] = draft
            return 200, {"data": {mutation: {"clientMutationId": None}}}
    name = f"{variables['owner']}/{variables['name']}"
    if name not in state["repositories"]:
        error = {"type": "NOT_FOUND", "message": f"Could not resolve to a Repository with the name '{name}'."}
        return 200, {"data": {"repository": None}, "errors": [error]}
    return 200, {"data": {"repository": {"url": f"{SITE}/{name}", "defaultBranchRef": {"name": "main"}}}}


def get_repository(_state, _given, repository):
    return 200, {"full_name": repository, "owner": {"login": repository.split("/")[0]}}


def get_issue(state, _given, repository, number):
    issue = state["issues"].get(f"{repository}/{number}")
    return (200, issue) if issue else NOT_FOUND


def get_permission(state, _given, repository, login):
    permission = state["permissions"].get(f"{repository}/{login}")
    return (200, {"permission": permission, "user": {"login": login}}) if permission else NOT_FOUND


def list_pulls(state, given, _repository):
    return 200, [it for it in state["pulls"] if (it["state"], it["head"]["label"]) == (given["state"], given["head"])]


def create_pull(state, given, repository):
    owner, name = repository.split("/")
    label = given["head"] if ":" in given["head"] else f"{owner}:{given['head']}"
    owner, branch = label.split(":")
    verify = ["git", "-C", state["repositories"][f"{owner}/{name}"], "rev-parse", "--verify", f"refs/heads/{branch}"]
    if subprocess.run(verify, capture_output=True).returncode:
        return invalid(field="head", code="invalid")
    if list_pulls(state, {"state": "open", "head": label}, repository)[1]:
        return invalid(code="custom", message=f"A pull request already exists for {label}.")
    number = 101 + len(state["pulls"])
    pull = {
        "number": number,
        "node_id": f"PR_{number}",
        "html_url": f"{SITE}/{repository}/pull/{number}",
        "state": "open",
        "title": given["title"],
        "body": given["body"],
        "draft": given["draft"],
        "head": {"label": label, "ref": branch},
        "base": {"ref": given["base"]},
    }
    state["pulls"].append(pull)
    return 201, pull


def update_pull(state, given, _repository, number):
    pull = next(pull for pull in state["pulls"] if pull["number"] == int(number))
    pull.update({field: given[field] for field in ("title", "body") if field in given})
    return 200, pull


ROUTES = [
    ("GET", "", get_repository),
    ("GET", r"/issues/(\d+)", get_issue),
    ("GET", "/collaborators/([^/]+)/permission", get_permission),
    ("GET", "/pulls", list_pulls),
    ("POST", "/pulls", create_pull),
    ("PATCH", r"/pulls/(\d+)", update_pull),
]


def answer(state, method, path, given):
    if state["rate_limited"] and state["rate_limited"] in f"{method} {path}":
        return 403, {"message": "API rate limit exceeded for user ID 1."}
    if path == "/graphql":
        return graphql(state, given)
    if len(given.get("body", "")) > 65536:
        return invalid(code="custom", field="body", message="body is too long (maximum is 65536 characters)")
    for verb, pattern, route in ROUTES:
        found = re.fullmatch("/repos/([^/]+/[^/]+)" + pattern, path)
        if verb == method and found and found[1] in state["repositories"]:
            return route(state, given, *found.groups())
    return NOT_FOUND


class Handler(ScriptedHandler):
    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def respond(self):
        url, body = urlsplit(self.path), self.read_body()
        given = json.loads(body) if body else dict(parse_qsl(url.query))
        state = json.loads(self.server.state_file.read_text())
        if self.headers["Authorization"] == f"token {TOKEN}":
            status, reply = answer(state, self.command, url.path, given)
        else:
            status, reply = 401, {"message": "Bad credentials"}
        self.server.state_file.write_text(json.dumps(state))
        self.reply(status, json.dumps(reply), "application/json; charset=utf-8")

    do_GET = do_POST = do_PATCH = respond


def listen(state_file):
    """Returns the server and its address."""
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.state_file = Path(state_file)
    return server, f"http://127.0.0.1:{server.server_port}"


if __name__ == "__main__":
    server, address = listen(sys.argv[1])
    print(address, flush=True)
    server.serve_forever()
