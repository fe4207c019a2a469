"""buildah builds the image, and the agent converges a repository from inside it.

No image is pulled: the base is a Debian that mmdebstrap makes. Both programs need root.
"""

import json
import os
import shutil
import signal
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.git import Repo
from tests.support.manifests import bucket
from tests.support.servers import free_port, program
from tests.support.trueup import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
USER = 10001
CLOUD = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL", "AWS_EC2_METADATA_DISABLED")
# By default buildah raises these, which root in a container may not.
LIMIT = "--ulimit=nofile=4096:4096,nproc=4096:4096"


class Buildah:
    def __init__(self, folder):
        path = program("buildah")
        helpers = [str(path.parents[1] / it) for it in ("bin", "lib/podman", "libexec/podman")]
        (folder / "containers.conf").write_text(f"[engine]\nhelper_binaries_dir = {json.dumps(helpers)}\n")
        self.folder = folder
        self.command = [path, "--storage-driver=vfs", f"--root={folder}/store", f"--runroot={folder}/run"]
        # Its own package's policy, where it looks for one.
        (folder / ".config/containers").mkdir(parents=True, exist_ok=True)
        shutil.copy(path.parents[1] / "etc/containers/policy.json", folder / ".config/containers")
        self.env = os.environ | {
            "BUILDAH_ISOLATION": "chroot",
            "CONTAINERS_CONF": f"{folder}/containers.conf",
            "HOME": str(folder),
        }

    def attempt(self, *arguments):
        return subprocess.run([*self.command, *arguments], env=self.env, capture_output=True, text=True)

    def __call__(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout.strip()


def in_memory():
    """Without overlays every layer is a full copy, and on a disk that takes most of the time."""
    folder = Path("/dev/shm")
    room = os.statvfs(folder) if folder.is_dir() else None
    return (
        folder if room and not room.f_flag & os.ST_NOEXEC and room.f_bavail * room.f_frsize > 2**33 else None
    )


@pytest.fixture
def buildah():
    if os.geteuid() != 0:
        pytest.skip("building the image needs root")
    if not shutil.which("mmdebstrap"):
        (pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip)("mmdebstrap is not installed")
    # Not pytest's folder, which the image's user may not enter.
    with tempfile.TemporaryDirectory(prefix="trueup-image-", dir=in_memory()) as folder:
        Path(folder).chmod(0o755)
        yield Buildah(Path(folder))


def make_base(buildah):
    container = buildah("from", "scratch")
    root = Path(buildah("mount", container))
    options = ["--quiet", "--variant=apt", "--include=passwd", "--dpkgopt=force-unsafe-io"]
    subprocess.run(["mmdebstrap", *options, "trixie", root], check=True)

    # pip is to reach packages as it does on this machine. Compiling them would double the time.
    shutil.copy(os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile, root / "etc/pip.crt")
    index = f"index-url = {os.environ['PIP_INDEX_URL']}\n" if "PIP_INDEX_URL" in os.environ else ""
    (root / "etc/pip.conf").write_text(f"[global]\ncert = /etc/pip.crt\ncompile = false\n{index}")
    buildah("commit", "--quiet", "--rm", container, "localhost/base")


def changed_since(root, mark):
    command = ["find", root, "-xdev", "-type", "f", "-user", str(USER), "-newer", mark]
    return subprocess.check_output(command, text=True).split()


@pytest.fixture
def image(buildah):
    make_base(buildah)
    options = ["--pull=never", "--format=docker", LIMIT, "--build-arg=BASE=localhost/base"]
    buildah("build", *options, f"--file={ROOT}/deploy/Dockerfile", "--tag=localhost/trueup", ROOT)
    return "localhost/trueup"


def test_the_agent_converges_a_repository_from_inside_the_image(buildah, image, moto):
    config = json.loads(buildah("inspect", "--type=image", image))["Docker"]["config"]
    container = buildah("from", "--pull=never", LIMIT, image)

    repo = Repo(buildah.folder / "repo")
    kustomization = "resources: [logs.yaml]\nnamePrefix: built-\n"
    repo.commit({"logs.yaml": bucket("logs"), "kustomization.yaml": kustomization})
    data, scratch = buildah.folder / "data", buildah.folder / "tmp"
    data.mkdir()
    scratch.mkdir()
    subprocess.run(["chown", "-R", f"{USER}:{USER}", repo.path, data, scratch], check=True)
    variables = {name: os.environ[name] for name in CLOUD} | {
        "NO_GCE_CHECK": "true",
        "TRUEUP_REPO": "/repo",
        "TRUEUP_OWNER": "platform",
        "TRUEUP_LISTEN": f"127.0.0.1:{free_port()}",
    }
    mounts = [f"{repo.path}:/repo:ro", f"{data}:/var/lib/trueup", f"{scratch}:/tmp"]
    run = ["run", *(f"--volume={it}" for it in mounts)]
    run += [*(f"--env={name}={value}" for name, value in variables.items()), container, "--"]
    health = config["Healthcheck"]["Test"][1:]
    assert "does not answer" in buildah.attempt(*run, *health).stderr

    command = [*buildah.command, *run, *config["Entrypoint"], *config["Cmd"]]
    agent = subprocess.Popen(command, env=buildah.env, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        eventually(lambda: agent.poll() is not None or moto.client("s3").list_buckets()["Buckets"], 180)
        assert [it["Name"] for it in moto.client("s3").list_buckets()["Buckets"]] == ["built-logs"]
        buildah(*run, *health)
        assert "built-logs" in buildah(*run, "trueup", "get", "managed")
    finally:
        if agent.poll() is None:
            os.killpg(agent.pid, signal.SIGTERM)
        agent.wait(60)

    assert (data / "state").stat().st_uid == USER
    # So the root may be read-only.
    assert changed_since(buildah("mount", container), repo.path / "logs.yaml") == []
    sealing = "import apprise, lightkube, psycopg, trueup.compose.sandbox.guard as it; print(it.seal())"
    assert buildah(*run, "python3", "-c", sealing) == "None"
    buildah(*run, "ssh", "-G", "localhost")
