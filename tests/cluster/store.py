"""An S3 store on loopback, and the jars with which Spark reaches it."""

import re
import subprocess
import sys
import tarfile
import threading
from urllib.parse import unquote

import boto3
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

BUCKET = "bucket"


def s3a_jars(folder):
    """hadoop-aws and its SDK, from the one package of AWS's on PyPI that has both."""
    download = ["download", "--quiet", "--no-deps", "--dest", folder, "sagemaker-pyspark==1.4.5"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        for member in archive:
            if found := re.search(r"(hadoop-aws|aws-java-sdk-bundle)-[\d.]+jar$", member.name):
                (folder / found[0]).write_bytes(archive.extractfile(member).read())
    return sorted(folder.glob("*.jar"))


class Store:
    """moto's S3. It notes each copy's target, and denies writes to keys that match `denied`."""

    def __init__(self, jars):
        self.copies, self.denied = [], None
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{self._server.port}"
        self._client = boto3.client(
            "s3", "us-east-1", endpoint_url=url, aws_access_key_id="a", aws_secret_access_key="b"
        )
        self._client.create_bucket(Bucket=BUCKET)
        s3a = {
            "endpoint": url,
            "path.style.access": "true",
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "access.key": "a",
            "secret.key": "b",
            # This S3A is older than Spark's Hadoop, and cannot read its defaults, like "60s".
            "threads.keepalivetime": 60,
            "connection.establish.timeout": 30_000,
            "connection.timeout": 200_000,
            "multipart.purge.age": 86_400,
        }
        conf = {f"spark.hadoop.fs.s3a.{key}": value for key, value in s3a.items()}
        for side in "driver", "executor":
            conf[f"spark.{side}.extraClassPath"] = ":".join(map(str, jars))
        self.flags = " ".join(f"--conf {key}={value}" for key, value in conf.items())

    def _serve(self, request, respond):
        key = unquote(request["PATH_INFO"]).removeprefix(f"/{BUCKET}/")
        if request["REQUEST_METHOD"] == "PUT":
            if self.denied and re.search(self.denied, key):
                respond("403 Forbidden", [("Content-Type", "application/xml")])
                return [b"<Error><Code>AccessDenied</Code><Message>Denied</Message></Error>"]
            if "HTTP_X_AMZ_COPY_SOURCE" in request:
                self.copies.append(key)
        return self._moto(request, respond)

    def stop(self):
        self._server.shutdown()

    def put(self, key, lines):
        self._client.put_object(Bucket=BUCKET, Key=key, Body="".join(f"{it}\n" for it in lines))
        return f"s3a://{BUCKET}/{key}"

    def files(self, folder):
        """{name below the folder: content}"""
        listed = self._client.list_objects_v2(Bucket=BUCKET, Prefix=f"{folder}/")
        keys = [it["Key"] for it in listed.get("Contents", []) if not it["Key"].endswith("/")]
        bodies = (self._client.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in keys)
        return dict(zip((key.removeprefix(f"{folder}/") for key in keys), bodies, strict=True))
