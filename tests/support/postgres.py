"""A real PostgreSQL on loopback."""

import subprocess
import uuid

import pytest

from tests.support.servers import free_port, program, unprivileged

PASSWORD = "dummy-db-password"


class Postgres:
    def __init__(self, folder, as_server):
        self._data, self._as_server, self._port = folder / "data", as_server, free_port()
        (folder / "password").write_text(PASSWORD)
        self._run(
            "initdb", "--no-sync", "--auth=scram-sha-256", "-U", "trueup", "--pwfile", folder / "password"
        )
        settings = f"port={self._port}\nlisten_addresses='127.0.0.1'\nunix_socket_directories=''\nfsync=off\n"
        with (self._data / "postgresql.conf").open("a") as file:
            file.write(settings)

    def url(self, name):
        return f"postgresql://trueup:{PASSWORD}@127.0.0.1:{self._port}/{name}"

    def new_database(self):
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self._data / "log")

    def stop(self):
        """As in a crash: nobody is told."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, name, *arguments):
        command = [*self._as_server, program("postgresql", name), "-D", self._data, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=self._data.parent)


@pytest.fixture(scope="session")
def postgres():
    program("postgresql", "pg_ctl")
    with unprivileged() as (folder, as_server):
        server = Postgres(folder, as_server)
        server.start()
        yield server
        server.stop()


@pytest.fixture
def database(postgres):
    """The URL of an empty one."""
    return postgres.new_database()
