"""A mock of AWS's token service. It issues a key for each session policy, and judges requests by it."""

import json
import threading
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

ISSUED = """<AssumeRoleResponse><AssumeRoleResult><Credentials>
<AccessKeyId>{key}</AccessKeyId><SecretAccessKey>made-up</SecretAccessKey>
<SessionToken>made-up</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleResult></AssumeRoleResponse>"""
ACTIONS = {"GET": "GetObject", "HEAD": "GetObject", "PUT": "PutObject", "POST": "PutObject", "DELETE": "DeleteObject"}


def matches(value, patterns):
    return any(fnmatchcase(value, pattern) for pattern in patterns)


class TokenService(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), AssumeRole)
        self.policies = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def allows(self, request):
        """Whether the policy of its key allows a request to S3."""
        url = urlsplit(request.path)
        query = parse_qs(url.query, keep_blank_values=True)
        statements = self.policies.get(request.key, [])
        if "list-type" in query:
            conditions = [own["Condition"]["StringLike"] for own in statements if "s3:ListBucket" in own["Action"]]
            return any(matches(query.get("prefix", [""])[0], own["s3:prefix"]) for own in conditions)
        if "delete" in query:
            return any(matches("s3:DeleteObject", own["Action"]) for own in statements)
        action, resource = f"s3:{ACTIONS[request.method]}", f"arn:aws:s3:::{unquote(url.path[1:])}"
        return any(matches(action, own["Action"]) and matches(resource, own["Resource"]) for own in statements)


class AssumeRole(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        key = form["RoleSessionName"][0].replace("-", "")
        self.server.policies[key] = json.loads(form["Policy"][0])["Statement"]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(ISSUED.format(key=key).encode())

    def log_message(self, *arguments):
        pass
