"""Unity Catalog's open-source server on loopback, with authorization on."""

import base64
import contextlib
import json
import subprocess
import urllib.request

from support import class_path, free_port, new_directory, server

PROPERTIES = """
server.env=test
server.authorization=enable
storage-root.tables=s3://lake/managed
s3.bucketPath.0=s3://lake
s3.region.0=us-east-1
s3.awsRoleArn.0=arn:aws:iam::000000000000:role/lake
s3.accessKey.0=server
s3.secretKey.0=made-up
"""
# The server's own main method opens a port on every interface, and has no setting for the token service's address.
START = """
import io.unitycatalog.server.UnityCatalogServer;
import io.unitycatalog.server.service.credential.CloudCredentialVendor;
import io.unitycatalog.server.service.credential.aws.AwsCredentialVendor;
import io.unitycatalog.server.utils.ServerProperties;
import java.net.URI;
import software.amazon.awssdk.services.sts.StsClient;

class Start {
  public static void main(String[] arguments) throws Exception {
    var properties = new ServerProperties("server.properties");
    var aws = new AwsCredentialVendor(properties, () -> StsClient.builder().endpointOverride(URI.create(arguments[1])));
    UnityCatalogServer.builder()
        .port(Integer.parseInt(arguments[0]))
        .serverProperties(properties)
        .credentialOperations(new CloudCredentialVendor(aws, null, null))
        .build()
        .start();
    Thread.currentThread().join();
  }
}
"""


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


class Unity:
    def __init__(self, port, folder):
        self.uri = f"http://127.0.0.1:{port}"
        self.folder = folder
        self.admin = (folder / "token.txt").read_text()

    def call(self, path, body, method="POST", api="2.1/unity-catalog"):
        headers = {"Authorization": f"Bearer {self.admin}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.uri}/api/{api}/{path}", json.dumps(body).encode(), headers, method=method)
        urllib.request.urlopen(request).close()

    def add_user(self, email):
        """Returns the token that the server would give the user after a login."""
        user = {"displayName": email, "emails": [{"value": email, "primary": True}]}
        self.call("scim2/Users", user, api="1.0/unity-control")
        header = {"alg": "RS512", "kid": (self.folder / "key_id.txt").read_text()}
        claims = {"iss": "internal", "sub": email, "type": "ACCESS"}
        text = b".".join(encoded(json.dumps(part).encode()) for part in (header, claims))
        sign = ["openssl", "dgst", "-sha512", "-keyform", "DER", "-sign", self.folder / "private_key.der"]
        return (text + b"." + encoded(subprocess.check_output(sign, input=text))).decode()

    def grant(self, email, privilege, securable):
        self.call(f"permissions/{securable}", {"changes": [{"principal": email, "add": [privilege]}]}, "PATCH")


@contextlib.contextmanager
def unity_server(token_service_port):
    directory, port = new_directory(), free_port()
    (directory / "server.properties").write_text(PROPERTIES)
    (directory / "Start.java").write_text(START)
    java = ["java", "-cp", class_path("io.unitycatalog:unitycatalog-server:0.6.0"), "Start.java"]
    java += [str(port), f"http://127.0.0.1:{token_service_port}"]
    with server(java, port, directory):
        yield Unity(port, directory / "etc/conf")
